// Chooses samples. A choice is an array of their indexes.

/** @import { Origin, Profile } from '../decode/profile.js' */
/** @import { State } from './state.js' */
import { Flag } from '../decode/symbols.js';

/**
 * Returns a test of whether a sample's stack, program or thread is one of the flagged symbols.
 * @param {Profile} profile
 * @param {Uint8Array} flags by symbol
 * @param {number} frameFlags a frame with one of these passes too
 * @returns {(sample: number) => boolean}
 */
export function holding({ stacks, frames, samples, origins }, flags, frameFlags = 0) {
    if (!frameFlags && !flags.includes(1)) return () => false;
    const { caller, symbol } = stacks;
    const inStack = new Uint8Array(caller.length);
    for (let id = 1; id < caller.length; id++) {
        const flagged = frames.flags[stacks.frame[id]] & frameFlags;
        inStack[id] = inStack[caller[id]] | flags[symbol[id]] | flagged;
    }
    const inOrigin = origins.map((each) => flags[each.programSymbol] | flags[each.threadSymbol]);
    return (sample) => (inStack[samples.stack[sample]] | inOrigin[samples.origin[sample]]) > 0;
}

/**
 * Returns a test for time that was accounted for without a stack. When it passed is not known.
 * @param {Profile} profile
 */
export function unseen(profile) {
    return holding(
        profile,
        profile.symbols.flags(['[unsampled]', '[lost]', '[untracked]']),
        Flag.UNSAMPLED | Flag.LOST,
    );
}

/**
 * Returns a test of whether a sample's stack has these symbols, in this order.
 * @param {Profile} profile
 * @param {string[]} keys
 * @returns {(sample: number) => boolean}
 */
function passingThrough({ stacks, samples, symbols }, keys) {
    if (!keys.length) return () => true;
    const wanted = keys.map((key) => symbols.ids.get(key));
    const met = new Int32Array(stacks.caller.length);
    for (let id = 1; id < met.length; id++) {
        const above = met[stacks.caller[id]];
        met[id] = above + (stacks.symbol[id] === wanted[above] ? 1 : 0);
    }
    return (sample) => met[samples.stack[sample]] === keys.length;
}

/**
 * @param {string} choice of a process or a thread, or ''
 * @param {string} name
 * @param {number} id
 */
export function isChosen(choice, name, id) {
    return !choice || choice === name || choice === String(id) || choice === `${name} ${id}`;
}

/**
 * @param {string} choice of a thread, or ''
 * @param {Origin} origin
 */
function isChosenThread(choice, { program, pid, thread, tid }) {
    const start = `${thread} in `;
    return (
        isChosen(choice, thread, tid) ||
        (choice.startsWith(start) && isChosen(choice.slice(start.length), program, pid))
    );
}

/**
 * The choice of a thread that means what it does now, once the process is no longer chosen.
 * @param {Profile} profile
 * @param {State} state
 */
export function threadWithoutProcess({ origins }, { process, thread }) {
    const matching = thread ? origins.filter((origin) => isChosenThread(thread, origin)) : [];
    const inside = matching.filter(({ program, pid }) => isChosen(process, program, pid));
    if (!inside.length || inside.length === matching.length) return thread;
    const [{ thread: name, tid }] = inside;
    return tid && inside.every((origin) => origin.tid === tid)
        ? `${name} ${tid}`
        : `${name} in ${process}`;
}

/**
 * @param {Origin} origin
 * @param {State} state
 */
function originPasses(origin, { process, thread, label }) {
    const labels = label.length ? [...origin.labels].map((pair) => pair.join('=')) : [];
    return (
        isChosen(process, origin.program, origin.pid) &&
        isChosenThread(thread, origin) &&
        label.every((pair) => labels.includes(pair))
    );
}

/**
 * Applies every filter but the time range.
 * @param {Profile} profile
 * @param {State} state
 */
export function chooseSamples(profile, state) {
    const { samples, symbols } = profile;
    const passes = profile.origins.map((origin) => originPasses(origin, state));
    const focused = passingThrough(profile, state.focus);
    const excluded = holding(profile, symbols.flags(state.exclude));
    const chosen = new Int32Array(samples.stack.length);
    let count = 0;
    for (let i = 0; i < chosen.length; i++) {
        if (samples.value[i] > 0 && passes[samples.origin[i]] && focused(i) && !excluded(i)) {
            chosen[count++] = i;
        }
    }
    return chosen.subarray(0, count);
}

/**
 * Keeps what lies in the time range, as src/profile/filter.c does. A sample of a thread's waiting
 * lasts from its time for as long as its value, and is cut. Any other is of one moment, as a
 * stall's is.
 * @param {Profile} profile
 * @param {Int32Array} chosen
 * @param {State} state
 * @returns {{chosen: Int32Array, cut: Profile}} cut has the samples' parts in their places
 */
export function withinRange(profile, chosen, { from, to }) {
    if (!to) return { chosen, cut: profile };
    const { samples, origins, event } = profile;
    const waits = origins.map(
        ({ tid, state }) => tid && !profile.isOfStalls && (event === 'delay' || state > 0),
    );
    const [time, value] = [samples.time.slice(), samples.value.slice()];
    const kept = chosen.filter((sample) => {
        if (!waits[samples.origin[sample]]) return time[sample] >= from && time[sample] < to;
        const end = Math.min(time[sample] + value[sample], to);
        time[sample] = Math.max(time[sample], from);
        value[sample] = end - time[sample];
        return value[sample] > 0;
    });
    return { chosen: kept, cut: { ...profile, samples: { ...samples, time, value } } };
}
