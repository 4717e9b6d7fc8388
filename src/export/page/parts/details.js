// One function: its callers, callees and hottest lines.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Store } from '../model/state.js' */
/** @import { LineSum, Neighbour } from '../model/statistics.js' */
/** @import { Scene } from '../scene.js' */
import { baseName, Kind, Owner } from '../decode/symbols.js';
import { aboutSymbol, clipText } from '../draw/describe.js';
import { byId, element, muted, singleClick } from '../draw/dom.js';
import {
    formatAmount,
    formatChange,
    formatComparison,
    formatJoined,
    formatWithin,
    formatCount,
    formatShare,
} from '../draw/format.js';
import { ownedUnit, ownerOf } from '../model/own.js';
import { hottestLines, neighbours } from '../model/statistics.js';
import { amountCell, nameCell, symbolRow, textCell } from './table.js';

const MOST_NEIGHBOURS = 20;
const MOST_LINES = 12;
const MORE_ROWS = 500;
const MOST_SOURCE_LINES = 60;
const SOURCE_CONTEXT = 3;

/**
 * @param {Store} store
 * @param {'focus' | 'hide' | 'exclude'} action
 * @param {number} symbol
 */
export function actOnSymbol(store, action, symbol) {
    const { key, name, kind } = store.profile.symbols.list[symbol];
    if (!symbol) return;
    // No stack can both have a function and lack it, so excluding one ends the focus on it.
    const focus = store.state.focus.filter((each) => each !== key);
    if (action === 'hide') store.update({ hide: [...store.state.hide, key], selected: '' });
    else if (action === 'exclude')
        store.update({ exclude: [...store.state.exclude, key], selected: '', focus });
    else if (kind < 0) store.update({ [kind === Kind.THREAD ? 'thread' : 'process']: name });
    else store.update({ focus: [...focus, key], selected: key, zoom: '' });
}

/**
 * The button that corrects whether a function's file is the program's own, if it is code.
 * @param {Store} store
 * @param {number} symbol
 */
function ownershipButtons(store, symbol) {
    const owner = ownerOf(store.profile, store.state, symbol);
    if (owner === Owner.NONE) return [];
    const unit = ownedUnit(store.profile, symbol);
    const isOwn = owner === Owner.PROGRAM;
    const correct = () => {
        const [ownCode, libraryCode] = [store.state.ownCode, store.state.libraryCode].map((list) =>
            list.filter((each) => each !== unit),
        );
        (isOwn ? libraryCode : ownCode).push(unit);
        store.update({ ownCode, libraryCode, own: true });
    };
    const title = `Count ${clipText(unit)} as ${isOwn ? 'a library' : "the program's own code"}`;
    return [
        element('button', { title, onclick: singleClick(correct) }, isOwn ? 'Not mine' : 'Mine'),
    ];
}

/**
 * A table of the first items, with a button that adds the rest, a page at a time.
 * @template Item
 * @param {string} id
 * @param {string} title
 * @param {Item[]} items
 * @param {number} most at first
 * @param {(item: Item) => HTMLElement} rowOf
 */
function listSection(id, title, items, most, rowOf) {
    const body = element('tbody', {});
    const more = element('button', { className: 'quiet' });
    const add = (/** @type {number} */ count) => {
        body.append(...items.slice(body.rows.length, body.rows.length + count).map(rowOf));
        more.textContent = `and ${formatCount(items.length - body.rows.length)} more`;
        if (body.rows.length === items.length) more.remove();
    };
    more.onclick = () => add(MORE_ROWS);
    const section = element(
        'div',
        { id, className: id },
        element('h3', {}, title),
        element('table', {}, body),
        items.length ? more : muted('None'),
    );
    add(most);
    if (body.rows[0]?.onclick) body.rows[0].tabIndex = 0;
    return section;
}

/**
 * @param {Store} store
 * @param {string} title
 * @param {Neighbour[]} list
 * @param {number} whole
 */
function neighbourList(store, title, list, whole) {
    const { profile } = store;
    return listSection(
        title.toLowerCase(),
        title,
        list,
        MOST_NEIGHBOURS,
        ({ symbol, total, base }) =>
            symbolRow(
                store,
                symbol,
                [
                    nameCell(profile.symbols.list[symbol].name),
                    ...(profile.diff
                        ? [textCell(formatChange(profile, total - base), 'figure muted')]
                        : []),
                    amountCell(profile, total, whole),
                ],
                false,
            ),
    );
}

/**
 * The hottest lines of one file in its order, among their neighbours.
 * @param {Profile} profile
 * @param {LineSum[]} lines
 * @param {number} whole
 */
function sourceRows(profile, lines, whole) {
    const { file } = lines[0];
    const sums = new Map(lines.map((sum) => [sum.line, sum]));
    const near = lines
        .slice(0, MOST_SOURCE_LINES)
        .flatMap(({ line }) =>
            Array.from({ length: 2 * SOURCE_CONTEXT + 1 }, (_, i) => line - SOURCE_CONTEXT + i),
        );
    const numbers = [...new Set(near)].filter((line) => profile.source.has(`${file}:${line}`));
    return numbers
        .sort((a, b) => a - b)
        .map((line, i) =>
            element(
                'tr',
                {
                    className: [
                        i && numbers[i - 1] !== line - 1 ? 'gap' : '',
                        line === lines[0].line ? 'hottest' : '',
                    ].join(' '),
                },
                textCell(String(line), 'line'),
                element('td', {}, profile.source.get(`${file}:${line}`) ?? ''),
                amountCell(profile, sums.get(line)?.self ?? 0, whole),
                amountCell(profile, sums.get(line)?.total ?? 0, whole),
            ),
        );
}

/**
 * @param {Profile} profile
 * @param {LineSum[]} lines
 * @param {number} whole
 */
function lineList(profile, lines, whole) {
    return listSection('lines', 'Hottest lines', lines, MOST_LINES, ({ file, line, total }) =>
        element(
            'tr',
            {},
            textCell(file ? `${baseName(profile.strings[file])}:${line}` : `line ${line}`),
            amountCell(profile, total, whole),
        ),
    );
}

/**
 * A function's overloads may be in several files, so each file has a section.
 * @param {Profile} profile
 * @param {LineSum[]} lines
 * @param {number} whole
 */
function sourceSections(profile, lines, whole) {
    const files = profile.source.size ? [...new Set(lines.map(({ file }) => file))] : [];
    return files.slice(0, MOST_LINES).map((file, i) => {
        const rows = sourceRows(
            profile,
            lines.filter((sum) => sum.file === file),
            whole,
        );
        const path = clipText(profile.strings[file]);
        const headings = [
            ['Line', 'line'],
            [baseName(path), ''],
            ['Self', 'amount'],
            ['Total', 'amount'],
        ].map(([text, className]) => element('th', { className, scope: 'col' }, text));
        return element(
            'div',
            { id: i ? '' : 'source', className: 'source' },
            rows.length
                ? element(
                      'table',
                      {},
                      element('thead', {}, element('tr', {}, ...headings)),
                      element('tbody', {}, ...rows),
                  )
                : element('h3', {}, `${path} was not found`),
        );
    });
}

/**
 * @param {Store} store
 * @param {Scene} scene
 * @param {number} symbol or 0 for none
 */
export function renderDetails(store, { profile, plain, sums, lined, verdicts, part }, symbol) {
    const area = byId('details');
    const hadFocus = area.contains(document.activeElement);
    if (!symbol)
        return area.replaceChildren(element('p', { className: 'message' }, 'No function to show.'));

    const { name, fn } = profile.symbols.list[symbol];
    /** @type {(action: 'focus' | 'hide' | 'exclude', text: string, title: string) => HTMLElement} */
    const button = (action, text, title) =>
        element(
            'button',
            { title, onclick: singleClick(() => actOnSymbol(store, action, symbol)) },
            text,
        );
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
    // The verdict may be on other time than this function's own in all that is shown.
    const verdict = verdicts.get(symbol);
    const judged = verdict && formatJoined(profile, verdict) + formatWithin(verdict, part);
    const whole = sums.total[symbol];
    const { callers, callees } = neighbours(plain, symbol);
    const lines = profile.hasLines ? hottestLines(profile, lined(), symbol) : [];
    area.replaceChildren(
        element(
            'div',
            { className: 'details-title' },
            element('h2', { title: clipText(name) }, clipText(name)),
            button('focus', 'Focus', 'Show only this function and what it calls (f)'),
            button('hide', 'Hide', 'Remove its frames; its callers get its time (h)'),
            button('exclude', 'Exclude', 'Leave out every stack that has it (x)'),
            ...ownershipButtons(store, symbol),
        ),
        element(
            'p',
            { className: 'figures' },
            figure('Self', sums.baseSelf[symbol], sums.self[symbol]),
            figure('Total', sums.base[symbol], whole),
            verdict && judged
                ? figure(`Self${judged}`, verdict.base, verdict.base + verdict.change)
                : '',
        ),
        ...aboutSymbol(profile, symbol, fn, 0).map((text) =>
            element('p', { className: 'muted' }, text),
        ),
        ...sourceSections(profile, lines, whole),
        element(
            'div',
            { className: 'neighbours' },
            neighbourList(store, 'Callers', callers, whole),
            neighbourList(store, 'Callees', callees, whole),
            ...(lines.length ? [lineList(profile, lines, whole)] : []),
        ),
    );
    area.scrollTop = 0;
    for (const listing of area.querySelectorAll('.source')) {
        const hottest = /** @type {HTMLElement?} */ (listing.querySelector('.hottest'));
        listing.scrollTop = (hottest?.offsetTop ?? 0) - listing.clientHeight / 2;
    }
    if (hadFocus) area.querySelector('button')?.focus({ preventScroll: true });
}
