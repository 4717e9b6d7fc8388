// Words for boxes and functions: labels, tooltips and what a screen reader says.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Box } from '../layout/box.js' */
/** @import { Cell } from '../layout/rows.js' */
/** @import { Scene } from '../scene.js' */
import { baseName, Flag, Kind, MARKERS, STATES } from '../decode/symbols.js';
import { kindName, nodeFlags } from './colors.js';
import { byId, element } from './dom.js';
import {
    formatAmount,
    formatChange,
    formatComparison,
    formatMoment,
    formatShare,
    formatVerdict,
    plural,
} from './format.js';

/** @param {string} text */
export function clipText(text) {
    return text.length > 500 ? `${text.slice(0, 500)}…` : text;
}

/**
 * @param {Scene} scene
 * @param {Box} box
 */
function boxFunction({ profile, tree }, box) {
    return profile.frames.fn[profile.stacks.frame[tree.stack[box.node]]];
}

/**
 * @param {Scene} scene
 * @param {Box} box
 */
function boxName(scene, box) {
    const { profile, tree } = scene;
    const { name, plainName = name, pathEnd, kind } = profile.symbols.list[tree.symbol[box.node]];
    const { pid, tid } = profile.origins[box.origin];
    if (kind === Kind.PROGRAM && pid) return `${name} (pid ${pid})`;
    if (kind === Kind.THREAD && tid) return `${name} (tid ${tid})`;
    const { file: path, line } = profile.places[tree.place[box.node]];
    if (!line) return name;
    const file = profile.strings[path];
    return `${plainName} (${file ? `${pathEnd || baseName(file)}:` : 'line '}${line})`;
}

/**
 * @param {Scene} scene
 * @param {Cell} cell
 */
export function cellName(scene, { type, box, boxes }) {
    if (type === 'crumbs') return plural(boxes.length, 'narrow frame');
    if (type !== 'run') return boxName(scene, box);
    const symbols = [...new Set(boxes.map(({ node }) => scene.tree.symbol[node]))];
    const names = symbols.slice(0, 20).map((symbol) => scene.profile.symbols.list[symbol].name);
    return `⋮ ${plural(boxes.length, 'frame')}: ${names.join(', ')}${symbols.length > 20 ? '…' : ''}`;
}

/**
 * Sentences on what a function is and where it lives.
 * @param {Profile} profile
 * @param {number} symbol
 * @param {number} fn one of the symbol's functions
 * @param {number} flags of a frame
 */
export function aboutSymbol(profile, symbol, fn, flags) {
    const { symbols, functions, strings } = profile;
    const { name, kind, library } = symbols.list[symbol];
    const file = strings[functions.file[fn]];
    const parts = [
        kind === Kind.NATIVE && !library ? '' : kindName(profile, kind),
        flags & Flag.INLINED ? 'inlined' : '',
        flags & Flag.INTERPRETED ? 'interpreted' : '',
        flags & Flag.SUSPENDED ? 'suspended at an await' : '',
        kind === Kind.KERNEL ? '' : library,
        file && functions.line[fn] ? `${file}:${functions.line[fn]}` : file,
    ];
    const lines = [
        MARKERS.get(name),
        strings[functions.fullName[fn]],
        parts.filter(Boolean).join(' · '),
    ];
    return lines.flatMap((line) => (line ? [clipText(line)] : []));
}

/**
 * Each figure's name, and its values in base and in head. An inverted box is as wide as a self time.
 * @param {Scene} scene
 * @param {Box} box
 * @returns {[string, number, number][]}
 */
function boxFigures({ state, tree, sums, profile }, box) {
    if (state.view !== 'inverted') {
        return [
            ['Total', box.base, box.total],
            ['Self', box.baseSelf, box.self],
        ];
    }
    if (!box.parent) return [['Total', box.base, box.total]];
    const [symbol, leaf] = [box, box.path[1]].map(({ node }) => tree.symbol[node]);
    const own = box.parent.parent
        ? `Self of ${profile.symbols.list[leaf].name.slice(0, 40)}, from here`
        : 'Self';
    if (!sums.total[symbol] && !sums.base[symbol]) return [[own, box.base, box.total]];
    return [
        [own, box.base, box.total],
        ['Total, all calls', sums.base[symbol], sums.total[symbol]],
    ];
}

/**
 * @param {Scene} scene
 * @param {Cell} cell
 */
function cellFacts(scene, { type, box, boxes }) {
    const { profile, tree, zoomed, palette } = scene;
    const amount = (/** @type {number} */ value) =>
        `${formatAmount(profile, value)} (${formatShare(value, tree.total[0])})`;
    const change = formatComparison.bind(null, profile);

    if (type === 'crumbs')
        return [['Total', amount(boxes.reduce((sum, each) => sum + each.total, 0))]];
    const rows = type === 'run' ? boxFigures(scene, box).slice(0, 1) : boxFigures(scene, box);
    const facts = rows.map(([term, base, value]) => [
        term,
        profile.diff ? change(base, value) : amount(value),
    ]);
    if (type === 'run') return facts;
    box.states.forEach(
        (value, i) => value && facts.push([STATES[i][1], formatShare(value, box.total)]),
    );
    const verdict = palette.verdictOf(tree, box);
    if (verdict) {
        const parts = [formatChange(profile, verdict.change), formatVerdict(profile, verdict)];
        const term = verdict.within ? `Self in ${verdict.within.slice(0, 40)}` : 'Self, all calls';
        facts.push([term, parts.filter(Boolean).join(', ')]);
    }
    if (zoomed?.parent && type === 'frame' && box !== zoomed && !profile.diff) {
        facts.push(['Of the zoom', formatShare(box.total, zoomed.total)]);
    }
    if (!zoomed) {
        const moments = [box.x, box.x + box.width].map((ns) => formatMoment(ns, box.width / 10));
        facts.push(['When', moments.join(' to ')]);
        const { pid, tid } = profile.origins[box.origin];
        if (tid) facts.push(['Where', `pid ${pid}, tid ${tid}`]);
    }
    return facts;
}

/**
 * @param {Scene} scene
 * @param {Cell} cell
 */
export function describeCell(scene, cell) {
    const { profile, tree } = scene;
    const { type, box } = cell;
    const about =
        type === 'crumbs'
            ? ['Zoom in or search to see them.']
            : type === 'run'
              ? ['Click to show every frame.']
              : aboutSymbol(
                    profile,
                    tree.symbol[box.node],
                    boxFunction(scene, box),
                    nodeFlags(profile, tree, box.node),
                );
    const facts = cellFacts(scene, cell).flatMap(([term, text]) => [
        element('dt', {}, term),
        element('dd', {}, text),
    ]);
    return [
        element('h2', {}, clipText(cellName(scene, cell))),
        ...about.map((text) => element('p', { className: 'muted' }, text)),
        element('dl', {}, ...facts),
    ];
}

/**
 * @param {Node[]} content
 * @param {number} x in the window
 * @param {number} y
 */
export function showTooltip(content, x, y) {
    const tooltip = byId('tooltip');
    tooltip.replaceChildren(...content);
    tooltip.hidden = false;
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const left = Math.min(x + 12, document.documentElement.clientWidth - width - 8);
    tooltip.style.left = `${Math.max(left, 0)}px`;
    tooltip.style.top = `${Math.max(y + 18 + height < innerHeight ? y + 18 : y - height - 12, 0)}px`;
}

export function hideTooltip() {
    byId('tooltip').hidden = true;
}
