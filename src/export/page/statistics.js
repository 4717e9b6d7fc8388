// Sums by function, caller, callee and line. A sample counts once in each, however it recurses.

/** @import { Profile } from './profile.js' */
/** @import { Tree } from './tree.js' */
import { holding } from './samples.js';
import { childNodes } from './tree.js';

/** @typedef {ReturnType<typeof sumBySymbol>} Sums */
/** @typedef {{symbol: number, total: number, base: number, until: number}} Neighbour */
/** @typedef {{file: number, line: number, self: number, total: number}} LineSum */

/**
 * @param {Profile} profile
 * @param {Tree} tree
 */
export function sumBySymbol(profile, tree) {
    const count = profile.symbols.list.length;
    const [self, total, baseSelf, base] = Array.from({ length: 4 }, () => new Float64Array(count));
    const countedUntil = new Int32Array(count);
    for (let rank = 0; rank < tree.ranked.length; rank++) {
        const node = tree.ranked[rank];
        const symbol = tree.symbol[node];
        self[symbol] += tree.self[node];
        baseSelf[symbol] += tree.baseSelf[node];
        if (rank < countedUntil[symbol]) continue;
        countedUntil[symbol] = rank + tree.size[node];
        total[symbol] += tree.total[node];
        base[symbol] += tree.base[node];
    }
    return { self, total, baseSelf, base };
}

/**
 * @param {Tree} tree
 * @param {number[]} nodes
 * @param {(node: number) => number} symbolOf
 */
function sumNeighbours(tree, nodes, symbolOf) {
    /** @type {Map<number, Neighbour>} */
    const sums = new Map();
    for (const node of nodes.sort((a, b) => tree.rank[a] - tree.rank[b])) {
        const symbol = symbolOf(node);
        const sum = sums.get(symbol) ?? { symbol, total: 0, base: 0, until: 0 };
        if (!symbol || tree.rank[node] < sum.until || !tree.width[node]) continue;
        sum.until = tree.rank[node] + tree.size[node];
        sum.total += tree.total[node];
        sum.base += tree.base[node];
        sums.set(symbol, sum);
    }
    return [...sums.values()].sort((a, b) => b.total - a.total);
}

/**
 * @param {Tree} tree
 * @param {number} symbol
 */
export function neighbours(tree, symbol) {
    const nodes = [];
    for (let at = 0; (at = tree.symbol.indexOf(symbol, at + 1)) > 0;) nodes.push(at);
    const children = nodes.flatMap((node) => childNodes(tree, node));
    return {
        callers: sumNeighbours(tree, nodes, (node) => tree.symbol[tree.parent[node]]),
        callees: sumNeighbours(tree, children, (node) => tree.symbol[node]),
    };
}

/**
 * The value of the chosen samples at each stack, and at or below it.
 * @param {Profile} profile
 * @param {Int32Array} chosen
 * @param {Uint8Array} hidden by symbol
 */
function sumByStack({ stacks, samples, origins }, chosen, hidden) {
    const self = new Float64Array(stacks.caller.length);
    for (const i of chosen) {
        if (!origins[samples.origin[i]].base) self[samples.stack[i]] += samples.value[i];
    }
    const total = self.slice();
    for (let id = self.length - 1; id > 0; id--) {
        total[stacks.caller[id]] += total[id];
        if (hidden[stacks.symbol[id]]) self[stacks.caller[id]] += self[id];
    }
    return { self, total };
}

/**
 * A function's lines, hottest first.
 * @param {Profile} profile
 * @param {Int32Array} chosen
 * @param {number} symbol
 * @param {string[]} hide
 */
export function hottestLines(profile, chosen, symbol, hide) {
    const { stacks, frames, functions } = profile;
    if (!frames.line.some(Boolean)) return [];
    const { self, total } = sumByStack(profile, chosen, profile.symbols.flags(hide));
    /** @type {Map<string, LineSum>} */
    const lines = new Map();
    /** @type {Map<number, LineSum>} */
    const lineAt = new Map();
    const outer = new Int32Array(total.length); // the function's nearest call above each stack
    for (let id = 1; id < total.length; id++) {
        const caller = stacks.caller[id];
        outer[id] = stacks.symbol[caller] === symbol ? caller : outer[caller];
        const line = stacks.symbol[id] === symbol && total[id] ? frames.line[stacks.frame[id]] : 0;
        if (!line) continue;
        const file = functions.file[frames.fn[stacks.frame[id]]];
        const sum = lines.get(`${file}:${line}`) ?? { file, line, self: 0, total: 0 };
        lines.set(`${file}:${line}`, sum);
        lineAt.set(id, sum);
        let above = outer[id];
        while (above && lineAt.get(above) !== sum) above = outer[above];
        sum.self += self[id];
        if (!above) sum.total += total[id];
    }
    return [...lines.values()].sort((a, b) => b.total - a.total || b.self - a.self);
}

/**
 * As struct coverage. It describes the recording, so filters do not change it.
 * @param {Profile} profile
 */
export function coverage(profile) {
    const { samples, symbols, origins } = profile;
    const missed = holding(profile, symbols.flags(['[unsampled]', '[lost]']));
    const truncated = holding(profile, symbols.flags(['[truncated]']));
    const sums = { total: 0, base: 0, sampled: 0, complete: 0, captures: 0 };
    for (let i = 0; i < samples.value.length; i++) {
        const value = samples.value[i];
        sums.total += value;
        sums.captures += samples.count[i];
        if (origins[samples.origin[i]].base) sums.base += value;
        if (missed(i)) continue;
        sums.sampled += value;
        if (!truncated(i)) sums.complete += value;
    }
    return sums;
}
