// Interns the nodes of a call tree. Node 0 is the root, and a parent's id is below its children's.

const COLUMNS = /** @type {const} */ (['parent', 'symbol', 'place', 'stack', 'firstChild']);

export class Nodes {
    count = 1;
    /** Most nodes have one child, so only the others go through this hash table. */
    slots = new Int32Array(1024);
    slotsUsed = 0;

    /** @param {number} capacity */
    constructor(capacity) {
        this.parent = new Int32Array(capacity);
        this.symbol = new Int32Array(capacity);
        this.place = new Int32Array(capacity);
        /** The heaviest stack that was merged into the node: its frame gives the node's colour. */
        this.stack = new Int32Array(capacity);
        this.firstChild = new Int32Array(capacity);
    }

    /**
     * Finds or adds a node.
     * @param {number} parent
     * @param {number} symbol
     * @param {number} place
     */
    child(parent, symbol, place) {
        const first = this.firstChild[parent];
        if (!first) {
            const node = this.add(parent, symbol, place);
            return (this.firstChild[parent] = node);
        }
        if (this.symbol[first] === symbol && this.place[first] === place) return first;
        if (2 * this.slotsUsed > this.slots.length) this.rehash();
        const slot = this.slotOf(parent, symbol, place);
        if (!this.slots[slot]) {
            this.slots[slot] = this.add(parent, symbol, place);
            this.slotsUsed++;
        }
        return this.slots[slot];
    }

    /**
     * @param {number} parent
     * @param {number} symbol
     * @param {number} place
     */
    add(parent, symbol, place) {
        if (this.count === this.parent.length) {
            for (const name of COLUMNS) {
                const old = this[name];
                this[name] = new Int32Array(2 * this.count);
                this[name].set(old);
            }
        }
        this.parent[this.count] = parent;
        this.symbol[this.count] = symbol;
        if (place) this.place[this.count] = place;
        return this.count++;
    }

    /**
     * @param {number} parent
     * @param {number} symbol
     * @param {number} place
     */
    slotOf(parent, symbol, place) {
        const mask = this.slots.length - 1;
        const mixed =
            Math.imul(Math.imul(symbol, 0x1e3779b1) ^ place, 0x25ebca6b) ^
            Math.imul(parent, 0x32b2ae35);
        for (let slot = (mixed ^ (mixed >> 15)) & mask; ; slot = (slot + 1) & mask) {
            const node = this.slots[slot];
            if (!node) return slot;
            if (
                this.parent[node] === parent &&
                this.symbol[node] === symbol &&
                this.place[node] === place
            )
                return slot;
        }
    }

    rehash() {
        this.slots = new Int32Array(8 * this.slots.length);
        for (let node = 1; node < this.count; node++) {
            if (this.firstChild[this.parent[node]] === node) continue;
            this.slots[this.slotOf(this.parent[node], this.symbol[node], this.place[node])] = node;
        }
    }
}
