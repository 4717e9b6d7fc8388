// Finds the symbols that match a search, and their share of the tree.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Tree } from './tree.js' */
import { MARKERS } from '../decode/symbols.js';

/** @typedef {ReturnType<typeof searchTree>} Matches */

/**
 * Names such as operator[] or zstd+0x55a00 should find themselves, so text also matches as it
 * stands. Case matters only once the search has a capital letter.
 * @param {string} text
 */
function searchPattern(text) {
    const flags = /[A-Z]/.test(text.replace(/\\./g, '')) ? '' : 'i';
    const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    try {
        const given = new RegExp(MARKERS.has(text) ? literal : text);
        return { pattern: new RegExp(`${given.source}|${literal}`, flags), valid: true };
    } catch {
        return { pattern: new RegExp(literal, flags), valid: false };
    }
}

/**
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {string} text
 */
export function searchTree(profile, tree, text) {
    const { pattern, valid } = searchPattern(text);
    const { list } = profile.symbols;
    const flags = new Uint8Array(list.length);
    for (let id = 1; id < list.length; id++) flags[id] = pattern.test(list[id].name) ? 1 : 0;

    /** The matching nodes that have no match above them. */
    const outermost = [];
    let total = 0;
    const { parent, symbol } = tree;
    const inMatch = new Uint8Array(parent.length);
    const leadsToMatch = new Uint8Array(parent.length);
    for (let node = 1; node < parent.length; node++) {
        inMatch[node] = inMatch[parent[node]] | flags[symbol[node]];
        if (!flags[symbol[node]]) continue;
        for (let above = node; !leadsToMatch[above]; above = parent[above]) leadsToMatch[above] = 1;
        if (inMatch[parent[node]] || !tree.width[node]) continue;
        outermost.push(node);
        total += tree.total[node];
    }
    return { flags, valid, outermost, total, leadsToMatch };
}
