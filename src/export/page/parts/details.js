// One function: its callers, callees and hottest lines.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Store } from '../model/state.js' */
/** @import { LineSum, Neighbour } from '../model/statistics.js' */
/** @import { Scene } from '../scene.js' */
import { baseName } from '../decode/symbols.js';
import { aboutSymbol, clipText } from '../draw/describe.js';
import { byId, element, muted } from '../draw/dom.js';
import {
    formatAmount,
    formatChange,
    formatComparison,
    formatCount,
    formatShare,
} from '../draw/format.js';
import { hottestLines, neighbours } from '../model/statistics.js';
import { amountCell, nameCell, symbolRow, textCell } from './table.js';

const MOST_NEIGHBOURS = 20;
const MOST_LINES = 12;
const MOST_SOURCE_LINES = 60;
const SOURCE_CONTEXT = 3;

/**
 * @param {Store} store
 * @param {'focus' | 'hide' | 'exclude'} action
 * @param {number} symbol
 */
export function actOnSymbol(store, action, symbol) {
    const { key } = store.profile.symbols.list[symbol];
    if (!symbol) return;
    if (action === 'focus') store.update({ focus: key, selected: key, zoom: '' });
    else store.update({ [action]: [...store.state[action], key], selected: '', zoom: '' });
}

/**
 * @param {Store} store
 * @param {string} title
 * @param {Neighbour[]} list
 * @param {number} whole
 */
function neighbourList(store, title, list, whole) {
    const { profile } = store;
    const rows = list
        .slice(0, MOST_NEIGHBOURS)
        .map(({ symbol, total, base }) =>
            symbolRow(store, symbol, [
                nameCell(profile.symbols.list[symbol].name),
                ...(profile.diff
                    ? [textCell(formatChange(profile, total - base), 'figure muted')]
                    : []),
                amountCell(profile, total, whole),
            ]),
        );
    if (rows.length) rows[0].tabIndex = 0;
    const more = list.length - rows.length;
    return element(
        'div',
        { id: title.toLowerCase() },
        element('h3', {}, title),
        element('table', {}, element('tbody', {}, ...rows)),
        muted(more ? `and ${formatCount(more)} more` : rows.length ? '' : 'None'),
    );
}

/**
 * The hottest lines in the file's order, among their neighbours.
 * @param {Profile} profile
 * @param {LineSum[]} lines
 * @param {number} whole
 */
function sourceRows(profile, lines, whole) {
    const sums = new Map(lines.map((sum) => [`${sum.file}:${sum.line}`, sum.total]));
    const inOrder = lines
        .slice(0, MOST_SOURCE_LINES)
        .sort((a, b) => a.file - b.file || a.line - b.line);
    /** @type {Map<string, HTMLElement>} */
    const rows = new Map();
    for (const { file, line: hot } of inOrder) {
        for (let line = hot - SOURCE_CONTEXT; line <= hot + SOURCE_CONTEXT; line++) {
            const text = profile.source.get(`${file}:${line}`);
            if (text === undefined) continue;
            const className = rows.size && !rows.has(`${file}:${line - 1}`) ? 'gap' : '';
            if (rows.has(`${file}:${line}`)) continue;
            rows.set(
                `${file}:${line}`,
                element(
                    'tr',
                    { className },
                    textCell(String(line), 'line'),
                    textCell(text),
                    amountCell(profile, sums.get(`${file}:${line}`) ?? 0, whole),
                ),
            );
        }
    }
    return [...rows.values()];
}

/**
 * @param {Profile} profile
 * @param {LineSum[]} lines
 * @param {number} whole
 */
function lineSections(profile, lines, whole) {
    const hottest = lines
        .slice(0, MOST_LINES)
        .map(({ file, line, total }) =>
            element(
                'tr',
                {},
                textCell(file ? `${baseName(profile.strings[file])}:${line}` : `line ${line}`),
                amountCell(profile, total, whole),
            ),
        );
    /** @type {(id: string, title: string, rows: HTMLElement[]) => HTMLElement[]} */
    const section = (id, title, rows) =>
        rows.length
            ? [
                  element(
                      'div',
                      { id, className: id },
                      element('h3', {}, title),
                      element('table', {}, element('tbody', {}, ...rows)),
                  ),
              ]
            : [];
    return [
        ...section('lines', 'Hottest lines', hottest),
        ...section('source', 'Source', sourceRows(profile, lines, whole)),
    ];
}

/**
 * @param {Store} store
 * @param {Scene} scene
 * @param {number} symbol or 0 for none
 */
export function renderDetails(store, { profile, plain, sums, stackTotals }, symbol) {
    const area = byId('details');
    const hadFocus = area.contains(document.activeElement);
    if (!symbol)
        return area.replaceChildren(element('p', { className: 'message' }, 'No function to show.'));

    const { name, fn } = profile.symbols.list[symbol];
    /** @type {(action: 'focus' | 'hide' | 'exclude', text: string, title: string) => HTMLElement} */
    const button = (action, text, title) =>
        element('button', { title, onclick: () => actOnSymbol(store, action, symbol) }, text);
    /** @type {(title: string, base: number, value: number) => HTMLElement} */
    const figure = (title, base, value) =>
        element(
            'span',
            {},
            muted(`${title} `),
            element(
                'b',
                {},
                profile.diff
                    ? formatComparison(profile, base, value)
                    : `${formatAmount(profile, value)} (${formatShare(value, plain.total[0])})`,
            ),
        );
    const whole = sums.total[symbol];
    const { callers, callees } = neighbours(plain, symbol);
    area.replaceChildren(
        element(
            'div',
            { className: 'details-title' },
            element('h2', { title: clipText(name) }, clipText(name)),
            button('focus', 'Focus', 'Show only this function and what it calls (f)'),
            button('hide', 'Hide', 'Remove its frames; its callers get its time (h)'),
            button('exclude', 'Exclude', 'Leave out every stack that has it (x)'),
        ),
        element(
            'p',
            { className: 'figures' },
            figure('Self', sums.baseSelf[symbol], sums.self[symbol]),
            figure('Total', sums.base[symbol], whole),
        ),
        ...aboutSymbol(profile, symbol, fn, 0).map((text) =>
            element('p', { className: 'muted' }, text),
        ),
        element(
            'div',
            { className: 'neighbours' },
            neighbourList(store, 'Callers', callers, whole),
            neighbourList(store, 'Callees', callees, whole),
            ...lineSections(
                profile,
                stackTotals ? hottestLines(profile, stackTotals, symbol) : [],
                whole,
            ),
        ),
    );
    area.scrollTop = 0;
    if (hadFocus) area.querySelector('button')?.focus({ preventScroll: true });
}
