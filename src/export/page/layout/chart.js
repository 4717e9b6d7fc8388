// The boxes of the flame chart: each thread's samples in order of time.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Tree } from '../model/tree.js' */
import { Unit } from '../decode/profile.js';
import { unseen } from '../model/samples.js';
import { Box } from './box.js';

/** Boxes carry on over a gap of this share of the width, or each preemption would cut them. */
const BRIDGED_SHARE = 1 / 150;
/**
 * They also carry on, at any zoom, over a gap that a turn in the run queue explains. Wall time has
 * such gaps too, since a sample does not say exactly when its thread was queued.
 */
const LONGEST_PREEMPTION = 100e6;

/**
 * A sample on the time axis. Samples of one moment share the range from..to.
 * @typedef {object} Slice
 * @property {number} node
 * @property {number} value
 * @property {number} origin
 * @property {number} state
 * @property {number} from
 * @property {number} to
 * @property {number} x
 * @property {number} end
 * @property {number} shared how many rows it continues from the slice before
 */

/**
 * @param {Profile} profile
 * @param {Tree} tree
 */
function slicesByThread(profile, tree) {
    const [{ origins }, { samples }] = [profile, tree];
    const timeless = unseen(profile);
    const threadOf = origins.map(({ pid, tid, thread }) => `${pid} ${tid || thread}`);
    /** @type {Map<string, Slice[]>} */
    const threads = new Map();
    tree.chosen.forEach((sample, i) => {
        if (timeless(sample)) return;
        const key = threadOf[samples.origin[sample]];
        if (!threads.has(key)) threads.set(key, []);
        threads.get(key)?.push({
            node: tree.leaf[i],
            value: samples.value[sample],
            origin: samples.origin[sample],
            state: origins[samples.origin[sample]].state,
            from: samples.time[sample],
            to: 0,
            x: 0,
            end: 0,
            shared: 0,
        });
    });
    return Array.from(threads.values(), (slices) => slices.sort((a, b) => a.from - b.from));
}

/**
 * A moment lasts until the next, unless that is so far off that the thread must have been idle.
 * @param {Profile} profile
 * @param {Slice[]} slices of one thread
 */
function spreadSlices(profile, slices) {
    const averageGap = (slices[slices.length - 1].from - slices[0].from) / slices.length;
    for (let first = 0, last = 0; first < slices.length; first = last) {
        const { from } = slices[first];
        let value = 0;
        while (slices[last]?.from === from) value += slices[last++].value;
        const busy = Math.max(profile.unit === Unit.NANOSECONDS ? value : averageGap, profile.step);
        const gap = (slices[last]?.from ?? Infinity) - from;
        const to = from + (gap <= 3 * busy ? gap : busy);
        for (let i = first, x = from; i < last; x = slices[i++].end) {
            slices[i].to = to;
            slices[i].x = x;
            slices[i].end = x + ((to - from) * slices[i].value) / value;
        }
    }
}

/**
 * @param {Tree} tree
 * @param {Int32Array} depth by node
 * @param {Slice[]} slices of one thread
 * @param {number} bridged the longest gap to join over
 */
function joinSlices({ parent }, depth, slices, bridged) {
    for (let i = 1; i < slices.length; i++) {
        if (slices[i].from - slices[i - 1].to > bridged) continue;
        let [a, b] = [slices[i - 1].node, slices[i].node];
        while (a !== b) {
            if (a > b) a = parent[a];
            else b = parent[b];
        }
        slices[i].shared = depth[a];
    }
}

/**
 * Threads that never overlap, such as the compilers that a build runs in turn, share a track.
 * @param {Slice[][]} threads
 */
function packTracks(threads) {
    /** @type {Slice[][]} */
    const tracks = [];
    for (const slices of threads.sort((a, b) => a[0].from - b[0].from)) {
        const free = tracks.find((track) => track[track.length - 1].to <= slices[0].from);
        if (free) slices.forEach((slice) => free.push(slice));
        else tracks.push(slices);
    }
    return tracks;
}

/**
 * @param {Tree} tree
 * @param {Int32Array} depth by node
 * @param {Slice[]} slices
 */
function trackRoot(tree, depth, slices) {
    /** @type {(parent: Box | null, node: number, first: number, end: number) => Box} */
    const boxOf = (parent, node, first, end) => {
        const box = new Box(parent, node, (self) => split(self, first, end));
        box.x = slices[first].x;
        box.width = slices[end - 1].end - box.x;
        box.origin = slices[first].origin;
        box.from = slices[first].from;
        box.to = slices[end - 1].to;
        box.states = tree.states.map(() => 0);
        for (let i = first; i < end; i++) {
            box.total += slices[i].value;
            if (slices[i].state >= 0) box.states[slices[i].state] += slices[i].value;
            if (slices[i].node === node) box.self += slices[i].value;
        }
        return box;
    };
    /** @type {(box: Box, first: number, end: number) => Box[]} */
    const split = (box, first, end) => {
        const boxes = [];
        for (let start = first, stop = first + 1; start < end; start = stop++) {
            let { node } = slices[start];
            if (node === box.node) continue;
            while (stop < end && slices[stop].shared > depth[box.node]) stop++;
            while (tree.parent[node] !== box.node) node = tree.parent[node];
            boxes.push(boxOf(box, node, start, stop));
        }
        return boxes;
    };
    return boxOf(null, 0, 0, slices.length);
}

/**
 * One root for each track, the busiest first.
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {number} span the time that the chart shows
 */
export function chartRoots(profile, tree, span) {
    const depth = new Int32Array(tree.parent.length);
    for (let node = 1; node < depth.length; node++) depth[node] = depth[tree.parent[node]] + 1;
    const threads = slicesByThread(profile, tree);
    const bridged = Math.max(
        BRIDGED_SHARE * span,
        ['cpu', 'wall'].includes(profile.event) ? LONGEST_PREEMPTION : 0,
    );
    for (const slices of threads) {
        spreadSlices(profile, slices);
        joinSlices(tree, depth, slices, bridged);
    }
    const roots = packTracks(threads).map((slices) => trackRoot(tree, depth, slices));
    return roots.sort((a, b) => b.total - a.total);
}
