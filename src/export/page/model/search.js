// Finds the symbols that match a search, and their share of the tree.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Tree } from './tree.js' */
import { childNodes } from './tree.js';

/** @typedef {ReturnType<typeof searchTree>} Matches */

/**
 * As in `wick report`, text that looks like an expression but is a name, or part of one, stands
 * for itself: operator(), Integer#* or [lost]. Case matters only once it has a capital letter.
 * @param {string} text
 * @param {string[]} names
 */
function nameTest(text, names) {
    const flags = /[A-Z]/.test(text.replace(/\\./g, '')) ? '' : 'i';
    const literal = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), flags);
    const isSpecial = /[\\^$*+?()[\]{}|]/.test(text);
    if (isSpecial && names.includes(text))
        return { pattern: new RegExp(`^${literal.source}$`), valid: true };
    if (isSpecial && names.some((name) => name.includes(text)))
        return { pattern: literal, valid: true };
    try {
        return { pattern: new RegExp(text, flags), valid: true };
    } catch {
        return { pattern: literal, valid: false };
    }
}

/**
 * A flag for each symbol: whether the path of its source file or library passes the test.
 * @param {Profile} profile
 * @param {(path: string) => boolean} test it gets a path with a slash before it
 */
function flagsByPath({ symbols, symbolOf, functions, modules, strings }, test) {
    const flags = new Uint8Array(symbols.list.length);
    symbolOf.forEach((symbol, fn) => {
        const paths = [functions.file[fn], modules.path[functions.module[fn]]];
        if (paths.some((path) => path && test(`/${strings[path]}`))) flags[symbol] = 1;
    });
    return flags;
}

/**
 * Chooses functions as src/profile/pattern.c does: by name, or by library, file or folder.
 * @param {Profile} profile
 * @param {string} text
 */
function matchFunctions(profile, text) {
    // The place in a namesake's name is searched only if the text has one too.
    const names = profile.symbols.list.map(({ name, plainName = name, kind }) =>
        kind < 0 ? '' : text.includes(' (') ? name : plainName,
    );
    const parts = text.replace(/^\/|\/$/g, '');
    const isPlace = (/** @type {string} */ path) => path.endsWith(`/${parts}`);
    if (/[./]/.test(text) && !names.includes(text)) {
        const flags = flagsByPath(profile, isPlace);
        if (flags.includes(1)) return { flags, valid: true };
    }
    const { pattern, valid } = nameTest(text, names);
    const flags = Uint8Array.from(names, (name) => (name && pattern.test(name) ? 1 : 0));
    if (flags.includes(1) || !parts) return { flags, valid };
    return {
        flags: flagsByPath(profile, (path) => isPlace(path) || path.includes(`/${parts}/`)),
        valid,
    };
}

/**
 * The value of the samples that hold a match.
 * @param {Tree} plain
 * @param {Uint8Array} flags by symbol
 */
function matchedTotal({ parent, symbol, self }, flags) {
    const inMatch = new Uint8Array(parent.length);
    let total = 0;
    for (let node = 1; node < parent.length; node++) {
        inMatch[node] = inMatch[parent[node]] | flags[symbol[node]];
        if (inMatch[node]) total += self[node];
    }
    return total;
}

/**
 * @param {Profile} profile
 * @param {{tree: Tree, plain: Tree}} trees the drawn one, and the tables'
 * @param {string} text
 */
export function searchTree(profile, { tree, plain }, text) {
    const { flags, valid } = matchFunctions(profile, text);
    const nodes = [];
    const { parent, symbol } = tree;
    const leadsToMatch = new Uint8Array(parent.length);
    for (let node = 1; node < parent.length; node++) {
        if (!flags[symbol[node]]) continue;
        for (let above = node; !leadsToMatch[above]; above = parent[above]) leadsToMatch[above] = 1;
        if (tree.width[node]) nodes.push(node);
    }
    return {
        flags,
        valid,
        nodes,
        leadsToMatch,
        total: matchedTotal(plain, flags),
    };
}

/**
 * The paths of nodes to zoom to, one for each stop of a tour of the matches, heaviest first. In the
 * flame graph each box is a stop, and elsewhere each function.
 * @param {Tree} tree
 * @param {number[]} nodes
 * @param {string} view
 * @returns {{symbol: number, path: () => number[]}[]}
 */
export function matchTour(tree, nodes, view) {
    const { parent, symbol, width, ownWidth } = tree;
    /** @type {(from: number, until: number) => number[]} */
    const upwards = (from, until) => {
        const path = [];
        for (let node = from; node !== until; node = parent[node]) path.push(node);
        return path;
    };
    const byWidth = (/** @type {number} */ a, /** @type {number} */ b) => width[b] - width[a];
    if (view === 'flame') {
        return [...nodes]
            .sort(byWidth)
            .map((node) => ({ symbol: symbol[node], path: () => upwards(node, 0).reverse() }));
    }
    const heaviestLeaf = (/** @type {number} */ node) => {
        while (!ownWidth[node]) [node] = childNodes(tree, node).sort(byWidth);
        return node;
    };
    const ordered = [...nodes].sort((a, b) => ownWidth[b] - ownWidth[a] || byWidth(a, b));
    const seen = new Set();
    return ordered
        .filter((node) => !seen.has(symbol[node]) && seen.add(symbol[node]))
        .map((node) => ({
            symbol: symbol[node],
            path: () => upwards(heaviestLeaf(node), parent[node]),
        }));
}
