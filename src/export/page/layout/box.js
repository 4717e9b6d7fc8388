// A box of any view. Children are made when first asked for, so a view costs what it draws.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Tree } from '../model/tree.js' */
import { Kind, Owner } from '../decode/symbols.js';

const STEP_LENGTH = 6;
/** One step of a spelled path: the hash of a name, and a line between dots if its box had one. */
const ZOOM_STEP = /([0-9a-z]{6})(?:\.(\d+)\.)?/g;

export class Box {
    /** In the view's own measure: a value in the graphs, a time in the chart. */
    x = 0;
    width = 0;
    total = 0;
    self = 0;
    base = 0;
    baseSelf = 0;
    /** @type {number[]} its total by STATES, if the profile has them */
    states = [];
    /** In the chart, the time range that holds just its samples. */
    from = 0;
    to = 0;
    /** In the chart, the origin of its first sample. */
    origin = 0;
    /** @type {Box[] | undefined} */
    #children;

    /**
     * @param {Box | null} parent
     * @param {number} node in the tree, which gives its symbol, line and frame
     * @param {(box: Box) => Box[]} expand
     */
    constructor(parent, node, expand) {
        this.parent = parent;
        this.node = node;
        this.expand = expand;
    }

    /** From left to right. */
    get children() {
        return (this.#children ??= this.expand(this));
    }

    /** The boxes from the root to this one. */
    get path() {
        const path = [];
        for (let box = /** @type {Box | null} */ (this); box; box = box.parent) path.push(box);
        return path.reverse();
    }
}

/**
 * Sets boxes side by side under their parent, the widest first.
 * @param {Box} parent
 * @param {Box[]} boxes
 */
export function widestFirst(parent, boxes) {
    let x = parent.x;
    for (const box of boxes.sort((a, b) => b.width - a.width)) {
        box.x = x;
        x += box.width;
    }
    return boxes;
}

/**
 * A hash of the node's name (FNV-1a), so that a zoom outlasts a change of filters or a new
 * recording of the same program.
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {number} node
 */
function stepHash(profile, tree, node) {
    const { key } = profile.symbols.list[tree.symbol[node]];
    let hash = 0x811c9dc5;
    for (let i = 0; i < key.length; i++) hash = Math.imul(hash ^ key.charCodeAt(i), 0x01000193);
    return (hash >>> 1).toString(36).padStart(STEP_LENGTH, '0');
}

/**
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {number[]} nodes from the one below the root
 */
export function spellZoom(profile, tree, nodes) {
    const steps = nodes.map((node) => {
        const { line } = profile.places[tree.place[node]];
        return stepHash(profile, tree, node) + (line ? `.${line}.` : '');
    });
    return steps.join('');
}

/**
 * The boxes that a step could lead to from these, by hash. It may be through threads and libraries,
 * which a switch can have put in since the path was spelled.
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {Box[]} boxes
 */
function reachableBoxes(profile, tree, boxes) {
    /** @type {Map<string, Box[]>} */
    const found = new Map();
    const open = [...boxes];
    for (const box of open) {
        for (const child of box.children) {
            const hash = stepHash(profile, tree, child.node);
            if (!found.has(hash)) found.set(hash, []);
            found.get(hash)?.push(child);
            const { kind, owner = Owner.PROGRAM } = profile.symbols.list[tree.symbol[child.node]];
            if (kind === Kind.THREAD || owner !== Owner.PROGRAM) open.push(child);
        }
    }
    return found;
}

/**
 * Goes along a spelled path, past the steps that the view lacks, such as hidden callers. Where
 * threads or lines have split its last box, it ends at the widest part.
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {Box} root
 * @param {string} zoom
 */
export function followZoom(profile, tree, root, zoom) {
    let boxes = [root];
    /** @type {Map<string, Box[]> | null} */
    let reachable = null;
    for (const [, hash, line] of zoom.matchAll(ZOOM_STEP)) {
        let next = boxes
            .flatMap((box) => box.children)
            .filter(({ node }) => stepHash(profile, tree, node) === hash);
        if (!next.length)
            next = (reachable ??= reachableBoxes(profile, tree, boxes)).get(hash) ?? [];
        if (!next.length) continue;
        const onLine = next.filter(
            ({ node }) => profile.places[tree.place[node]].line === Number(line),
        );
        boxes = onLine.length ? onLine : next;
        reachable = null;
    }
    return boxes.reduce((widest, box) => (box.width > widest.width ? box : widest));
}

/**
 * Whether a path led to this box, as opposed to ending on the way.
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {Box} box
 * @param {string} zoom
 */
export function isEndOfZoom(profile, tree, box, zoom) {
    return [...zoom.matchAll(ZOOM_STEP)].at(-1)?.[1] === stepHash(profile, tree, box.node);
}
