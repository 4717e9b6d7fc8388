// What a box or a table row stands for: a function, a program or a thread.

/** @import { Identities, Tables } from './profile.js' */

/** The values of enum function_kind that the page treats specially, then the page's own. */
export const Kind = {
    NATIVE: 0,
    KERNEL: 1,
    JIT: 2,
    GC: 5,
    MARKER: 6,
    COMPILER: 9,
    ROOT: -1,
    PROGRAM: -2,
    THREAD: -3,
};

/** As enum owner, in src/profile/own_code.h. */
export const Owner = {
    NONE: 0,
    NATIVE_LIBRARY: 3,
    LANGUAGE_PLATFORM: 4,
    LANGUAGE_LIBRARY: 5,
    PROGRAM: 6,
};

export const NO_OWN_CODE = '[no own code]';

export const Flag = {
    INLINED: 1,
    INTERPRETED: 2,
    TRUNCATED: 4,
    UNSAMPLED: 8,
    LOST: 16,
    SUSPENDED: 32,
};

/** The values of the label thread_state, which wall time has, and their words. */
export const STATES = [
    ['running', 'Running'],
    ['queued', 'Queued for a CPU'],
    ['disk', 'Disk'],
    ['socket', 'Socket or pipe'],
    ['lock', 'Lock'],
    ['condition', 'Condition'],
    ['timer', 'Timer'],
    ['child', 'Child'],
    ['other', 'Other wait'],
];

/** Resident memory that has no stack, and its causes. */
export const UNTRACKED = new Map([
    ['[untracked]', 'Resident memory that no sampled block or mapping explains.'],
    ["[allocator's free lists]", 'Freed memory that the allocator keeps, and its overhead.'],
    ["[runtime's heap]", 'Garbage, free space, and objects that wick cannot follow.'],
    ['[stacks]', "The pages of threads' stacks that have been used."],
    ['[static data]', 'Global variables that have been written to.'],
    ["[wick's tables]", 'What recording itself takes in the process.'],
]);

export const MARKERS = new Map([
    ['[unsampled]', 'Time that the kernel charged to the program but that no sample saw.'],
    ['[lost]', 'Samples that were dropped because they came faster than they could be read.'],
    ['[truncated]', 'Stacks that could not be followed to their root. Their callers are unknown.'],
    ['[skipped]', 'The middle of a very deep stack. The frames on both sides are right.'],
    [NO_OWN_CODE, 'With Own code ticked, the stacks that hold only libraries and the runtime.'],
    ...UNTRACKED,
]);

/**
 * @typedef {object} SymbolInfo
 * @property {string} key stands for it in the URL, so it does not depend on ids
 * @property {string} name
 * @property {string} [plainName] without the place that tells it from its namesakes
 * @property {string} [pathEnd] of that place
 * @property {number} [owner] of a function, as in enum owner
 * @property {string} library
 * @property {number} kind below 0 for what is not a function
 * @property {number} fn the first of its functions, or 0
 */

/** @param {string} path */
export function baseName(path) {
    return path.slice(path.lastIndexOf('/') + 1);
}

/** The library of "libc.so.6+0x1234", or a package, namespace or class, but not "f." of "f.cold". */
const QUALIFIER =
    /^\S+\+(?=0x)|[\w$]+(?:::|[/#]|:?\.(?!(?:part|isra|cold|constprop|lto_priv)\b|\d))(?=.)/gy;

/**
 * A name's qualifiers, each with its separator, and then the rest.
 * @param {string} name
 */
export function splitName(name) {
    const qualifiers = name.match(QUALIFIER) ?? [];
    return [...qualifiers, name.slice(qualifiers.join('').length)];
}

/** Functions with one identity, such as overloads, are one symbol. 0 is the root. */
export class Symbols {
    /** @type {SymbolInfo[]} */
    list = [{ key: '', name: 'all', library: '', kind: Kind.ROOT, fn: 0 }];
    /** @type {Map<string, number>} */
    ids = new Map();

    /** @param {SymbolInfo} symbol */
    add(symbol) {
        let id = this.ids.get(symbol.key);
        if (id === undefined) {
            id = this.list.push(symbol) - 1;
            this.ids.set(symbol.key, id);
        }
        return id;
    }

    /**
     * Returns each function's symbol.
     * @param {Tables} tables
     * @param {Identities} identities
     */
    addFunctions({ strings, functions, modules }, identities) {
        const libraries = Array.from(modules.path, (path) => baseName(strings[path]));
        return Int32Array.from(functions.name, (nameId, fn) => {
            const plainName = strings[nameId] || '[unknown]';
            const [path, line] = [identities.path[fn], identities.line[fn]];
            const name =
                path || line ? `${plainName} (${path}${line ? `:${line}` : ''})` : plainName;
            const kind = functions.kind[fn];
            const library =
                libraries[functions.module[fn]] || (kind === Kind.KERNEL ? 'kernel' : '');
            const symbol = this.add({
                key: library ? `${library}!${name}` : name,
                name,
                plainName,
                pathEnd: path,
                owner: identities.owner[fn],
                library,
                kind,
                fn,
            });
            // A native function, such as memcpy, takes the kind of the runtime's work that calls it.
            const known = this.list[symbol];
            if (known.kind !== kind && (known.kind === Kind.GC || known.kind === Kind.COMPILER))
                known.kind = Kind.NATIVE;
            return symbol;
        });
    }

    /** @param {string} name */
    addMarker(name) {
        return this.add({ key: name, name, library: '', kind: Kind.MARKER, fn: 0 });
    }

    /** @param {string} name */
    addProgram(name) {
        return this.add({ key: `(program)${name}`, name, library: '', kind: Kind.PROGRAM, fn: 0 });
    }

    /** @param {string} name */
    addThread(name) {
        return this.add({ key: `(thread)${name}`, name, library: '', kind: Kind.THREAD, fn: 0 });
    }

    /**
     * A flag for each symbol: whether it has one of these keys.
     * @param {string[]} keys
     */
    flags(keys) {
        const flags = new Uint8Array(this.list.length);
        for (const key of keys) flags[this.ids.get(key) ?? 0] = 1;
        flags[0] = 0;
        return flags;
    }

    /** @param {string} key */
    nameOf(key) {
        const id = this.ids.get(key);
        return id ? this.list[id].name : key;
    }
}
