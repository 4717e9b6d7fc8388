// Turns boxes into rows of cells, in pixels.

/** @import { Scene } from '../scene.js' */
/** @import { Box } from './box.js' */
import { Kind } from '../decode/symbols.js';

/**
 * A "frame" is one box, and so is an "ancestor" of the zoom. "crumbs" are neighbours that are each
 * too narrow to draw. A "run" is a chain of calls drawn as one row.
 * @typedef {object} Cell
 * @property {'frame' | 'ancestor' | 'crumbs' | 'run'} type
 * @property {Box} box the first of them
 * @property {Box[]} boxes for crumbs and runs
 * @property {Box | null} below the box drawn under a run
 * @property {number} left
 * @property {number} right
 */

/** @typedef {{rows: Cell[][], place: (x: number) => number}} Layout */

const NARROWEST = 2;
/** A frame with this share of the width should be on the first screen. */
const HEAVY_SHARE = 0.04;
/** Which runs to draw as one row: tried in turn until the heavy frames fit. */
const RUN_RULES = [
    { shortest: Infinity, recursive: false },
    { shortest: 12, recursive: true },
    { shortest: 24, recursive: false },
    { shortest: 12, recursive: false },
    { shortest: 6, recursive: false },
];
/** A run stops before it would hide a frame with this share of the width, ... */
const BRANCH_SHARE = 0.02;
/** ... or this share of its own width in all. */
const RUN_LOSS = 0.25;
const ANCESTORS_KEPT = 3;
/** The nearest callers are what the inverted view is for. */
const CALLERS_KEPT = 3;

/** @type {Box[]} */
const NO_BOXES = [];

class Placer {
    /**
     * @param {Scene} scene
     * @param {number} width in pixels
     */
    constructor(scene, width) {
        const { zoomed, state, profile } = scene;
        this.scene = scene;
        this.width = width;
        this.start = zoomed ? zoomed.x : state.from;
        this.span = zoomed ? zoomed.width : (state.to || profile.duration) - state.from;
        this.rule = RUN_RULES[0];
    }

    /** @param {number} x */
    place(x) {
        return Math.min(Math.max(((x - this.start) / this.span) * this.width, 0), this.width);
    }

    /**
     * @param {Cell['type']} type
     * @param {Box} box
     * @param {Box[]} boxes
     * @param {Box | null} below
     * @returns {Cell}
     */
    cell(type, box, boxes = NO_BOXES, below = null) {
        const [left, right] = [this.place(box.x), this.place(box.x + box.width)];
        return { type, box, boxes, below, left, right };
    }

    /** @param {Box} box */
    isCode(box) {
        const { kind } = this.scene.profile.symbols.list[this.scene.tree.symbol[box.node]];
        return kind >= 0 && kind !== Kind.MARKER;
    }

    /**
     * The chain of calls under a box along which nothing much branches off.
     * @param {Box} top
     */
    runUnder(top) {
        const { symbol } = this.scene.tree;
        const recurs = (/** @type {Box} */ box) => symbol[box.node] === symbol[top.node];
        const run = [];
        const branch = Math.min(BRANCH_SHARE * this.span, RUN_LOSS * top.width);
        for (let box = top; this.isCode(box) && box.children.length;) {
            const widest = box.children.reduce((a, b) => (b.width > a.width ? b : a));
            if (box.width - widest.width > branch || widest.width < top.width * (1 - RUN_LOSS))
                break;
            run.push((box = widest));
            if (this.rule.recursive && run.length === this.rule.shortest && !run.some(recurs))
                return NO_BOXES;
        }
        return run;
    }

    /**
     * Adds the cells under this one to a row.
     * @param {Cell} cell
     * @param {Cell[]} row
     * @param {number} depth of that row, below the zoom
     */
    addBelow({ type, box, below }, row, depth) {
        if (below) row.push(this.cell('frame', below));
        if (type !== 'frame') return;
        const isKept = this.scene.state.view === 'inverted' && depth <= CALLERS_KEPT + 1;
        const run = this.rule.shortest < Infinity && !isKept ? this.runUnder(box) : NO_BOXES;
        if (run.length >= this.rule.shortest) {
            row.push(this.cell('run', run[0], run.slice(0, -1), run[run.length - 1]));
            return;
        }
        /** @type {Cell | null} */
        let crumbs = null;
        for (const child of box.children) {
            const [left, right] = [this.place(child.x), this.place(child.x + child.width)];
            if (right - left >= NARROWEST) {
                row.push(this.cell('frame', child));
                crumbs = null;
            } else if (crumbs && left - crumbs.right < 1) {
                crumbs.right = right;
                crumbs.boxes.push(child);
            } else {
                row.push((crumbs = this.cell('crumbs', child, [child])));
            }
        }
    }

    /**
     * @param {Box} top
     * @param {number} room if given, stop at a heavy frame below this many rows and return null
     */
    rowsFrom(top, room = Infinity) {
        const rows = [];
        const heavy = (/** @type {Cell} */ cell) =>
            cell.type !== 'crumbs' && cell.right - cell.left >= HEAVY_SHARE * this.width;
        for (let row = [this.cell('frame', top)]; row.length;) {
            if (rows.length === room && row.some(heavy)) return null;
            rows.push(row);
            row = [];
            for (const cell of rows[rows.length - 1]) this.addBelow(cell, row, rows.length);
        }
        return rows;
    }

    /**
     * @param {Box} top
     * @param {number} room in rows
     */
    fittedRows(top, room) {
        if (this.scene.state.shorten) {
            for (this.rule of RUN_RULES) {
                const rows = this.rowsFrom(top, Math.max(room, 1));
                if (rows) return rows;
            }
        }
        return this.rowsFrom(top) ?? [];
    }

    /**
     * @param {Box} zoomed
     * @param {number} room in rows
     */
    ancestorRows(zoomed, room) {
        const path = zoomed.path.slice(0, -1);
        const cells = path.map((box) => this.cell('ancestor', box));
        if (this.scene.state.shorten && path.length > Math.max(room / 3, 2 * ANCESTORS_KEPT)) {
            const run = path.slice(2, -ANCESTORS_KEPT);
            cells.splice(2, run.length, this.cell('run', run[0], run));
        }
        return cells.map((cell) => [cell]);
    }
}

/**
 * In the chart, the first row is left for the axis, and an empty one comes between tracks.
 * @param {Scene} scene
 * @param {number} width in pixels
 * @param {number} room the rows that fit on the screen
 * @returns {Layout}
 */
export function layOut(scene, width, room) {
    const placer = new Placer(scene, width);
    const place = placer.place.bind(placer);
    if (!scene.tree.width[0]) return { rows: [], place };
    if (!scene.zoomed) {
        const tracks = scene.roots.map((root) => placer.fittedRows(root, room));
        return { rows: tracks.flatMap((rows) => [[], ...rows.slice(1)]), place };
    }
    const above = placer.ancestorRows(scene.zoomed, room);
    return { rows: above.concat(placer.fittedRows(scene.zoomed, room - above.length)), place };
}
