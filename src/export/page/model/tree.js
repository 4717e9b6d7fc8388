// Merges samples into a call tree of symbols. Nothing here recurses: stacks can be very deep.

/** @import { Profile } from '../decode/profile.js' */
/** @import { OwnView } from './own.js' */
import { STATES } from '../decode/symbols.js';
import { Nodes } from './nodes.js';

/**
 * @typedef {object} Shape
 * @property {string[]} focus stacks start at the last of these, once they have met the others
 * @property {string[]} hide
 * @property {boolean} fold
 * @property {boolean} threads
 * @property {boolean} lines
 * @property {OwnView | null} ownView if only the program's own code is shown
 */

/** @typedef {ReturnType<typeof buildTree>} Tree */

/**
 * Returns the function that goes from a node to the one for a call that it makes. Above the focus a
 * node is negative: it counts the symbols that are still to be met.
 * @param {Profile} profile
 * @param {Shape} shape
 * @param {Nodes} nodes
 * @returns {(node: number, symbol: number, stack: number) => number}
 */
function descender({ symbols, stacks, placeOf }, shape, nodes) {
    const focus = shape.focus.map((key) => symbols.ids.get(key));
    const hidden = symbols.flags(shape.hide);
    for (let symbol = 1; shape.ownView && symbol < hidden.length; symbol++)
        if (shape.ownView.isForeign(symbol)) hidden[symbol] = 1;
    const seen = new Uint8Array(hidden.length);
    return (node, symbol, stack) => {
        if (node < 0 && (symbol !== focus.at(node) || ++node < 0)) return node;
        if (hidden[symbol] || !symbol) return node;
        if (shape.fold && seen[symbol]) {
            for (let above = node; above; above = nodes.parent[above]) {
                if (nodes.symbol[above] === symbol) return above;
            }
        }
        seen[symbol] = 1;
        const place = shape.lines ? placeOf[stacks.frame[stack]] : 0;
        const child = nodes.child(node, symbol, place);
        const known = nodes.stack[child];
        if (!known || stacks.total[stack] > stacks.total[known]) nodes.stack[child] = stack;
        return child;
    };
}

/**
 * Returns the nodes, and the node of each chosen sample.
 * @param {Profile} profile
 * @param {Int32Array} chosen
 * @param {Shape} shape
 */
function placeSamples(profile, chosen, shape) {
    const { stacks, samples, origins, symbols } = profile;
    const ownPart = shape.ownView?.ownPart;
    const nodes = new Nodes(stacks.caller.length + 2 * origins.length + 1);
    const descend = descender(profile, shape, nodes);
    const above = shape.focus.length;
    const tops = origins.map((origin) => {
        const program = descend(0 - above, origin.programSymbol, 0);
        return shape.threads ? descend(program, origin.threadSymbol, 0) : program;
    });

    // Samples under one top are placed together, so that each of their stacks is placed once.
    const firstUnder = new Int32Array(nodes.count + above).fill(-1);
    const next = new Int32Array(chosen.length);
    for (let i = chosen.length - 1; i >= 0; i--) {
        const group = tops[samples.origin[chosen[i]]] + above;
        next[i] = firstUnder[group];
        firstUnder[group] = i;
    }
    const leaf = new Int32Array(chosen.length);
    const nodeOf = new Int32Array(stacks.caller.length);
    const placedIn = new Int32Array(stacks.caller.length).fill(-1);
    const path = new Int32Array(stacks.caller.length);
    for (let group = 0; group < firstUnder.length; group++) {
        nodeOf[0] = group - above;
        placedIn[0] = group;
        for (let i = firstUnder[group]; i >= 0; i = next[i]) {
            let stack = samples.stack[chosen[i]];
            if (ownPart) stack = ownPart[stack];
            let depth = 0;
            for (; placedIn[stack] !== group; stack = stacks.caller[stack]) path[depth++] = stack;
            let node = nodeOf[stack];
            while (depth > 0) {
                stack = path[--depth];
                nodeOf[stack] = node = descend(node, stacks.symbol[stack], stack);
                placedIn[stack] = group;
            }
            leaf[i] = Math.max(node, 0);
            if (ownPart && symbols.list[nodes.symbol[leaf[i]]].kind < 0)
                leaf[i] = descend(leaf[i], profile.noOwnCode, 0);
        }
    }
    return { nodes, leaf };
}

/**
 * @param {Int32Array} parent
 * @param {Float64Array} own
 */
function sumUpwards(parent, own) {
    const sums = own.slice();
    for (let node = sums.length - 1; node > 0; node--) sums[parent[node]] += sums[node];
    return sums;
}

/**
 * For each of STATES, the nodes' self and total; or nothing if the profile has none.
 * @param {Profile} profile
 * @param {Int32Array} chosen
 * @param {Int32Array} leaf
 * @param {Int32Array} parent
 */
function sumByState({ samples, origins, hasStates }, chosen, leaf, parent) {
    const selves = hasStates ? STATES.map(() => new Float64Array(parent.length)) : [];
    for (let i = 0; hasStates && i < chosen.length; i++) {
        const { state } = origins[samples.origin[chosen[i]]];
        if (state >= 0) selves[state][leaf[i]] += samples.value[chosen[i]];
    }
    return selves.map((self) => ({ self, total: sumUpwards(parent, self) }));
}

/**
 * Numbers nodes in depth-first order: a subtree is the size[node] ranks from rank[node].
 * @param {Int32Array} parent
 */
function rankNodes(parent) {
    const size = new Int32Array(parent.length).fill(1);
    for (let node = parent.length - 1; node > 0; node--) size[parent[node]] += size[node];
    const rank = new Int32Array(parent.length);
    const ranked = new Int32Array(parent.length);
    // Until the last loop, ranked counts the ranks that each node has given to its children.
    for (let node = 1; node < parent.length; node++) {
        rank[node] = rank[parent[node]] + 1 + ranked[parent[node]];
        ranked[parent[node]] += size[node];
    }
    for (let node = 0; node < parent.length; node++) ranked[rank[node]] = node;
    return { size, rank, ranked };
}

/**
 * In a comparison, self and total are those of head. A node that only base has then takes its
 * width from base, so that it can be seen.
 * @param {Profile} profile
 * @param {Int32Array} chosen
 * @param {Shape} shape
 */
export function buildTree(profile, chosen, shape) {
    const { samples, origins, diff } = profile;
    const { nodes, leaf } = placeSamples(profile, chosen, shape);
    const parent = nodes.parent.subarray(0, nodes.count);
    const self = new Float64Array(nodes.count);
    const baseSelf = new Float64Array(nodes.count);
    for (let i = 0; i < chosen.length; i++) {
        const side = origins[samples.origin[chosen[i]]].base ? baseSelf : self;
        side[leaf[i]] += samples.value[chosen[i]];
    }
    const total = sumUpwards(parent, self);
    const ownWidth = diff
        ? self.map((value, node) => (total[node] ? value : baseSelf[node]))
        : self;
    return {
        chosen,
        /** With the times and values that the range of time has left them. */
        samples,
        leaf,
        parent,
        symbol: nodes.symbol,
        place: nodes.place,
        states: sumByState(profile, chosen, leaf, parent),
        stack: nodes.stack,
        self,
        total,
        baseSelf,
        base: diff ? sumUpwards(parent, baseSelf) : baseSelf,
        ownWidth,
        width: diff ? sumUpwards(parent, ownWidth) : total,
        ...rankNodes(parent),
    };
}

/**
 * @param {Tree} tree
 * @param {number} node
 */
export function childNodes({ rank, ranked, size }, node) {
    const children = [];
    for (let at = rank[node] + 1; at < rank[node] + size[node]; at += size[ranked[at]]) {
        children.push(ranked[at]);
    }
    return children;
}
