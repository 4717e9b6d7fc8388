// Sums by function, caller, callee and line. A sample counts once in each, however it recurses.

/** @import { Verdict } from '../decode/comparison.js' */
/** @import { Profile } from '../decode/profile.js' */
/** @import { Tree } from './tree.js' */
import { Flag } from '../decode/symbols.js';
import { holding, unseen } from './samples.js';
import { childNodes } from './tree.js';

/** @typedef {ReturnType<typeof sumBySymbol>} Sums */
/** @typedef {{symbol: number, total: number, base: number, until: number}} Neighbour */
/** @typedef {{file: number, line: number, self: number, total: number, until: number}} LineSum */

/**
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {Map<number, Verdict>} verdicts whose trimmed means replace the sums, as in the text
 */
export function sumBySymbol(profile, tree, verdicts) {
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
    for (const [symbol, verdict] of verdicts) {
        // Those are on a part of the function's time, or on more than it.
        if (verdict.within || verdict.joined.length) continue;
        baseSelf[symbol] = verdict.base;
        self[symbol] = verdict.base + verdict.change;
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
 * Self time by frame, or -1 for one that is not drawn. A node may stand for several frames, as
 * for a method both interpreted and compiled.
 * @param {Profile} profile
 * @param {Tree} tree
 */
export function selfByFrame({ stacks, frames }, tree) {
    const { samples } = tree;
    const self = new Float64Array(frames.fn.length).fill(-1);
    for (let node = 1; node < tree.parent.length; node++) self[stacks.frame[tree.stack[node]]] = 0;
    tree.chosen.forEach((sample, i) => {
        let stack = samples.stack[sample];
        while (stack && stacks.symbol[stack] !== tree.symbol[tree.leaf[i]])
            stack = stacks.caller[stack];
        self[stacks.frame[stack]] = Math.max(self[stacks.frame[stack]], 0) + samples.value[sample];
    });
    self[0] = -1;
    return self;
}

/**
 * A function's lines, hottest first. A line's total includes what it calls.
 * @param {Profile} profile
 * @param {Tree} tree split by lines
 * @param {number} symbol
 */
export function hottestLines({ places }, tree, symbol) {
    /** @type {Map<number, LineSum>} */
    const lines = new Map();
    tree.ranked.forEach((node, rank) => {
        const place = tree.place[node];
        if (tree.symbol[node] !== symbol || !place || !tree.total[node]) return;
        const sum = lines.get(place) ?? { ...places[place], self: 0, total: 0, until: 0 };
        lines.set(place, sum);
        sum.self += tree.self[node];
        if (rank < sum.until) return;
        sum.until = rank + tree.size[node];
        sum.total += tree.total[node];
    });
    return [...lines.values()].sort((a, b) => b.total - a.total);
}

/**
 * As struct coverage. It describes the recording, so filters do not change it.
 * @param {Profile} profile
 */
export function coverage(profile) {
    const { samples, symbols, origins } = profile;
    const missed = unseen(profile);
    const truncated = holding(profile, symbols.flags(['[truncated]']), Flag.TRUNCATED);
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
