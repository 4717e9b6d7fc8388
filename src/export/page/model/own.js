// The view of the program's own code. src/profile/own_view.c does the same for `wick report --own`.

/** @import { Profile } from '../decode/profile.js' */
/** @import { State } from './state.js' */
/** @import { Tree } from './tree.js' */
import { Kind, Owner } from '../decode/symbols.js';

/** @typedef {ReturnType<typeof ownView>} OwnView */

/** A Go package, as "crypto/sha256.", or a crate or a namespace, as "serde::". */
const PACKAGE = /^(?:[\w.-]+\/)*\w+(?:\.|::)/;

/**
 * What the user's correction of a function applies to: its file, or else its package, since one
 * executable holds many, or else its library, or itself.
 * @param {Profile} profile
 * @param {number} symbol
 */
export function ownedUnit({ symbols, functions, strings }, symbol) {
    const { fn, library, key, name } = symbols.list[symbol];
    const prefix = library && !name.includes('+0x') && PACKAGE.exec(name)?.[0];
    return strings[functions.file[fn]] || prefix || library || key;
}

/**
 * @param {Profile} profile
 * @param {State} state
 * @param {number} symbol
 */
export function ownerOf(profile, { ownCode, libraryCode }, symbol) {
    const { owner = Owner.NONE, kind } = profile.symbols.list[symbol];
    const unit = ownedUnit(profile, symbol);
    if (owner === Owner.NONE) return owner;
    if (ownCode.includes(unit)) return Owner.PROGRAM;
    if (owner !== Owner.PROGRAM || !libraryCode.includes(unit)) return owner;
    return kind === Kind.NATIVE ? Owner.NATIVE_LIBRARY : Owner.LANGUAGE_LIBRARY;
}

/**
 * @param {Profile} profile
 * @param {State} state
 */
export function ownView(profile, state) {
    const { symbols, stacks } = profile;
    const owners = symbols.list.map((_, symbol) => ownerOf(profile, state, symbol));
    const stackless = symbols.flags(['[unsampled]', '[lost]']);
    /** By stack: the part up to its last own function, or 0. */
    const ownPart = new Int32Array(stacks.caller.length);
    /** By stack: the symbol that stands for the frames after that part, or 0. */
    const callee = new Int32Array(stacks.caller.length);
    for (let id = 1; id < ownPart.length; id++) {
        const [symbol, above] = [stacks.symbol[id], stacks.caller[id]];
        if (owners[symbol] === Owner.PROGRAM || stackless[symbol]) {
            ownPart[id] = id;
            continue;
        }
        ownPart[id] = ownPart[above];
        const [owner, known] = [owners[symbol], owners[callee[above]]];
        const { kind } = symbols.list[callee[above]];
        // Under own code, the call that it made says most. Without any, the innermost call does.
        const isBetter = ownPart[id]
            ? Math.min(owner, Owner.LANGUAGE_PLATFORM) > known
            : owner > known || (owner === known && kind !== Kind.GC && kind !== Kind.COMPILER);
        callee[id] = isBetter ? symbol : callee[above];
    }
    const isForeign = (/** @type {number} */ symbol) =>
        owners[symbol] !== Owner.PROGRAM &&
        symbols.list[symbol].kind >= 0 &&
        symbols.list[symbol].kind !== Kind.MARKER;
    return { ownPart, callee, isForeign };
}

/**
 * For each symbol with self time, what most of that was spent in, and how much.
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {OwnView} own
 */
export function mainCallees({ symbols, origins }, tree, own) {
    const { samples } = tree;
    const names = symbols.list.map(({ name, plainName = name, library }, symbol) => {
        if (!symbol) return 'itself';
        if (!library) return plainName;
        return plainName.includes('+0x') ? library : `${plainName} (${library})`;
    });
    /** @type {Map<string, number>} */
    const sums = new Map();
    /** @type {Map<number, {name: string, value: number}>} */
    const most = new Map();
    tree.chosen.forEach((sample, i) => {
        if (origins[samples.origin[sample]].base) return;
        const symbol = tree.symbol[tree.leaf[i]];
        const name = names[own.callee[samples.stack[sample]]];
        const value = (sums.get(`${symbol} ${name}`) ?? 0) + samples.value[sample];
        sums.set(`${symbol} ${name}`, value);
        if (value > (most.get(symbol)?.value ?? 0)) most.set(symbol, { name, value });
    });
    for (const key of ['[unsampled]', '[lost]']) most.delete(symbols.ids.get(key) ?? 0);
    return most;
}
