// Draws the rows of a layout that are on the screen.

/** @import { Box } from '../layout/box.js' */
/** @import { Cell, Layout } from '../layout/rows.js' */
/** @import { Scene } from '../scene.js' */
/** @import { Paint, Palette } from './colors.js' */
import { Flag, splitName } from '../decode/symbols.js';
import { nodeFlags } from './colors.js';
import { cellName } from './describe.js';
import { canvasFont } from './dom.js';
import { formatAmount, formatGrowth, formatShare, formatValue, timeTicks } from './format.js';

export const ROW_HEIGHT = 20;
const TEXT_MARGIN = 4;
const NARROWEST_LABEL = 22;

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Palette} palette
 * @param {Paint} paint
 * @param {[number, number, number, number]} rectangle
 */
export function fillWith(pen, palette, paint, [x, y, width, height]) {
    pen.fillStyle = paint.fill;
    pen.fillRect(x, y, width, height);
    if (!paint.texture) return;
    pen.save();
    pen.beginPath();
    if (paint.texture === 'outlined') {
        pen.strokeStyle = palette.theme.muted;
        pen.setLineDash([3, 2]);
        pen.rect(x + 0.5, y + 0.5, width - 1, height - 1);
    } else {
        pen.strokeStyle = palette.theme.rule;
        pen.rect(x, y, width, height);
        pen.clip();
        pen.beginPath();
        for (let at = x - height; at < x + width; at += 6) {
            pen.moveTo(at, y + height);
            pen.lineTo(at + height, y);
        }
    }
    pen.stroke();
    pen.restore();
}

/**
 * The end of a qualified name says the most, so its qualifiers are dropped first.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} name
 * @param {number} room in pixels
 */
function fitName(pen, name, room) {
    const parts = splitName(name.slice(0, 600));
    let text = parts.join('');
    let mark = '';
    let { width } = pen.measureText(text);
    while (width > room && parts.length > 1) {
        parts.shift();
        [mark, text] = ['…', parts.join('')];
        ({ width } = pen.measureText(mark + text));
    }
    if (width <= room) return { text: mark + text, width };
    if (mark && pen.measureText(text).width <= room) return { text, width: room };
    for (let length = Math.floor((text.length * room) / width); length >= 3; length--) {
        const cut = `${text.slice(0, length)}…`;
        if (pen.measureText(cut).width <= room) return { text: cut, width: room };
    }
    return { text: '', width: room };
}

/**
 * @param {Scene} scene
 * @param {Box} box
 */
function cellFigure({ profile, tree, zoomed, palette }, box) {
    if (profile.diff && !box.total) return 'gone';
    if (profile.diff && !box.base && palette.verdictOf(tree, box)?.trend) return 'new';
    if (profile.diff) {
        const judged = palette.verdictOf(tree, box)?.trend && box.self !== box.baseSelf;
        return judged
            ? `self ${formatGrowth(box.baseSelf, box.self)}`
            : formatValue(profile, box.total);
    }
    if (!zoomed) return formatValue(profile, box.total);
    return box.parent ? formatShare(box.total, tree.total[0]) : formatAmount(profile, box.total);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Cell} cell
 * @param {number} y
 */
function labelCell(pen, scene, cell, y) {
    const room = cell.right - cell.left - 2 * TEXT_MARGIN - 1;
    const { text, width } = fitName(pen, cellName(scene, cell), room);
    pen.fillText(text, cell.left + TEXT_MARGIN, y + ROW_HEIGHT / 2);
    if (cell.type === 'crumbs' || room - width < 50) return;
    const figure = cellFigure(scene, cell.box);
    const figureWidth = pen.measureText(figure).width;
    if (room - width < figureWidth + 12) return;
    pen.globalAlpha = 0.72;
    pen.fillText(figure, cell.right - TEXT_MARGIN - 1 - figureWidth, y + ROW_HEIGHT / 2);
    pen.globalAlpha = 1;
}

/**
 * @param {Scene} scene
 * @param {Cell} cell
 */
function cellPaint({ palette, tree, matches }, { type, box, boxes }) {
    const matching = (/** @type {Box} */ each) => matches?.flags[tree.symbol[each.node]];
    if (type !== 'crumbs' && (matching(box) || boxes.some(matching))) return palette.fixed.match;
    if (matches || type === 'ancestor' || type === 'crumbs') return palette.fixed.faded;
    if (type === 'frame') return palette.of(tree, box);
    // A run must not hide a change.
    const judged = boxes.find((each) => palette.verdictOf(tree, each)?.trend);
    return judged ? palette.of(tree, judged) : palette.fixed.faded;
}

/**
 * Gives crumbs their own colours, a pixel at a time, or marks those that lead to a match.
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Layout} layout
 * @param {Cell} cell
 * @param {number} y
 */
function paintCrumbs(pen, { matches, palette, tree, state }, layout, cell, y) {
    let painted = -1;
    pen.globalAlpha = matches ? 1 : 0.45;
    for (const box of cell.boxes) {
        const x = Math.floor(layout.place(box.x));
        if (x === painted) continue;
        if (
            matches &&
            !(state.view === 'flame'
                ? matches.leadsToMatch[box.node]
                : matches.flags[tree.symbol[box.node]])
        )
            continue;
        pen.fillStyle = (matches ? palette.fixed.match : palette.of(tree, box)).fill;
        pen.fillRect((painted = x), y, 1, ROW_HEIGHT - 1);
    }
    pen.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Layout} layout
 * @param {number} scroll in pixels
 * @param {number} height in pixels
 */
export function paintRows(pen, scene, layout, scroll, height) {
    const { palette, profile, tree } = scene;
    const density = devicePixelRatio;
    const snap = (/** @type {number} */ x) => Math.round(x * density) / density;
    const fonts = [canvasFont(12), canvasFont(12, 'italic')];
    let font = '';
    const end = Math.min(layout.rows.length, (scroll + height) / ROW_HEIGHT);
    for (let row = Math.floor(scroll / ROW_HEIGHT); row < end; row++) {
        const y = snap(row * ROW_HEIGHT - scroll);
        for (const cell of layout.rows[row]) {
            const paint = cellPaint(scene, cell);
            const width = snap(cell.right) - snap(cell.left);
            const gap = width > 2 ? 1 : 0;
            fillWith(pen, palette, paint, [snap(cell.left), y, width - gap, ROW_HEIGHT - 1]);
            if (cell.type === 'crumbs') paintCrumbs(pen, scene, layout, cell, y);
            if (width < (cell.type === 'crumbs' ? 140 : NARROWEST_LABEL)) continue;
            const italic =
                cell.type === 'run' ||
                cell.type === 'crumbs' ||
                nodeFlags(profile, tree, cell.box.node) & (Flag.INLINED | Flag.SUSPENDED);
            if (font !== fonts[italic ? 1 : 0]) pen.font = font = fonts[italic ? 1 : 0];
            pen.fillStyle = paint.ink;
            labelCell(pen, scene, cell, y);
        }
    }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Palette} palette
 * @param {{from: number, to: number}} range
 * @param {[number, number, number]} place the top, width and height
 */
export function paintAxis(pen, { theme }, { from, to }, [y, width, height]) {
    pen.fillStyle = theme.paper;
    pen.fillRect(0, y, width, height);
    pen.font = canvasFont(11);
    for (const { x, text } of timeTicks(from, to, width)) {
        if (x + 4 + pen.measureText(text).width > width) break;
        pen.fillStyle = theme.rule;
        pen.fillRect(Math.round(x), y, 1, height - 3);
        pen.fillStyle = theme.muted;
        pen.fillText(text, x + 4, y + height / 2);
    }
}
