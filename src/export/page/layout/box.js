// A box of any view. Children are made when first asked for, so a view costs what it draws.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Tree } from '../model/tree.js' */

const STEP_LENGTH = 6;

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
    let hash = 0x811c9dc5 ^ Math.imul(profile.places[tree.place[node]].line, 0x9e3779b1);
    for (let i = 0; i < key.length; i++) hash = Math.imul(hash ^ key.charCodeAt(i), 0x01000193);
    return hash >>> 1;
}

/**
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {number[]} nodes from the one below the root
 */
export function spellZoom(profile, tree, nodes) {
    const steps = nodes.map((node) => stepHash(profile, tree, node).toString(36));
    return steps.map((step) => step.padStart(STEP_LENGTH, '0')).join('');
}

/**
 * Goes along a spelled path, past the steps that the view lacks, such as hidden callers.
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {Box} root
 * @param {string} zoom
 */
export function followZoom(profile, tree, root, zoom) {
    let box = root;
    for (let at = 0; at < zoom.length; at += STEP_LENGTH) {
        const hash = parseInt(zoom.slice(at, at + STEP_LENGTH), 36);
        box = box.children.find(({ node }) => stepHash(profile, tree, node) === hash) ?? box;
    }
    return box;
}

/**
 * Whether a path led to this box, as opposed to ending on the way.
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {Box} box
 * @param {string} zoom
 */
export function isEndOfZoom(profile, tree, box, zoom) {
    return zoom.endsWith(spellZoom(profile, tree, [box.node]));
}
