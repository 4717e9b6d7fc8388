// Reads one of the page's compressed blocks. ../html_layout.h describes the bytes.

export class Block {
    /** @param {Uint8Array} bytes */
    constructor(bytes) {
        this.bytes = bytes;
        this.offset = 0;
    }

    /** @param {string} id */
    static async open(id) {
        const binary = atob(document.getElementById(id)?.textContent ?? '');
        const packed = new Uint8Array(binary.length);
        for (let i = 0; i < binary.length; i++) packed[i] = binary.charCodeAt(i);
        const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream('deflate'));
        return new Block(new Uint8Array(await new Response(stream).arrayBuffer()));
    }

    /** Exact up to 2^53, and the nearest double beyond. */
    number() {
        let byte = this.bytes[this.offset++];
        const negative = byte & 1;
        let magnitude = (byte & 0x7f) >> 1;
        for (let scale = 64; byte >= 0x80; scale *= 128) {
            byte = this.bytes[this.offset++];
            magnitude += (byte & 0x7f) * scale;
        }
        return negative ? -magnitude - 1 : magnitude;
    }

    /** Bytes that are not UTF-8 become U+FFFD. */
    strings() {
        const count = this.number();
        const start = this.offset;
        for (let i = 0; i < count; i++) this.offset = this.bytes.indexOf(0, this.offset) + 1;
        return new TextDecoder().decode(this.bytes.subarray(start, this.offset - 1)).split('\0');
    }

    /**
     * Reads a table as one array per column.
     * @template {string} Name
     * @param {Name[]} names
     * @param {Name[]} deltas the columns that are stored as differences
     * @returns {Record<Name, Float64Array>}
     */
    table(names, deltas = []) {
        const count = this.number();
        const columns = names.map((name) => [name, this.column(count, deltas.includes(name))]);
        return Object.fromEntries(columns);
    }

    /**
     * @param {number} count
     * @param {boolean} delta
     */
    column(count, delta) {
        const column = new Float64Array(count);
        for (let i = 0, previous = 0; i < count; i++) {
            column[i] = previous + this.number();
            if (delta) previous = column[i];
        }
        return column;
    }
}
