// Sums by function, caller, callee and line. A sample counts once in each, however it recurses.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Tree } from './tree.js' */
import { holding, unseen } from './samples.js';
import { childNodes } from './tree.js';

/** @typedef {ReturnType<typeof sumBySymbol>} Sums */
/** @typedef {{symbol: number, total: number, base: number, until: number}} Neighbour */
/** @typedef {{file: number, line: number, total: number}} LineSum */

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
 * The value of the chosen samples at or below each stack.
 * @param {Profile} profile
 * @param {Int32Array} chosen
 */
export function sumByStack({ stacks, samples, origins }, chosen) {
    const total = new Float64Array(stacks.caller.length);
    for (let at = 0; at < chosen.length; at++) {
        const i = chosen[at];
        if (!origins[samples.origin[i]].base) total[samples.stack[i]] += samples.value[i];
    }
    for (let id = total.length - 1; id > 0; id--) total[stacks.caller[id]] += total[id];
    return total;
}

/**
 * A function's lines, hottest first. A line's total includes what it calls.
 * @param {Profile} profile
 * @param {Float64Array} total by stack
 * @param {number} symbol
 */
export function hottestLines({ stacks, frames, functions }, total, symbol) {
    /** @type {Map<string, LineSum>} */
    const lines = new Map();
    /** @type {Map<number, LineSum>} */
    const byFrame = new Map();
    const sumOf = (/** @type {number} */ frame) => {
        const [file, line] = [functions.file[frames.fn[frame]], frames.line[frame]];
        const sum = lines.get(`${file}:${line}`) ?? { file, line, total: 0 };
        lines.set(`${file}:${line}`, sum);
        byFrame.set(frame, sum);
        return sum;
    };
    const outer = new Int32Array(total.length); // the function's nearest call above each stack
    for (let id = 1; id < total.length; id++) {
        const caller = stacks.caller[id];
        outer[id] = stacks.symbol[caller] === symbol ? caller : outer[caller];
        if (stacks.symbol[id] !== symbol || !total[id]) continue;
        const sum = byFrame.get(stacks.frame[id]) ?? sumOf(stacks.frame[id]);
        let above = outer[id];
        while (above && byFrame.get(stacks.frame[above]) !== sum) above = outer[above];
        if (!above) sum.total += total[id];
    }
    return [...lines.values()].filter(({ line }) => line).sort((a, b) => b.total - a.total);
}

/**
 * As struct coverage. It describes the recording, so filters do not change it.
 * @param {Profile} profile
 */
export function coverage(profile) {
    const { samples, symbols, origins } = profile;
    const missed = unseen(profile);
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
