// The sortable table of functions.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Store } from '../model/state.js' */
/** @import { Scene } from '../scene.js' */
import { Kind, UNTRACKED, splitName } from '../decode/symbols.js';
import { clipText } from '../draw/describe.js';
import { byId, element, muted, singleClick } from '../draw/dom.js';
import {
    formatChange,
    formatMillions,
    formatShare,
    formatValue,
    formatVerdict,
    formatWithin,
} from '../draw/format.js';
import { memo } from '../memo.js';
import { FINDING_ORDER } from '../model/verdicts.js';

/**
 * @typedef {object} Column
 * @property {string} id
 * @property {string} title
 * @property {string} className
 * @property {(symbol: number) => number | string} order numbers sort downwards, and text upwards
 * @property {(symbol: number) => HTMLElement} cell
 */

const TABLE_ROW_HEIGHT = 22;

/**
 * A value and its share, over a bar.
 * @param {Profile} profile
 * @param {number} value
 * @param {number} whole
 */
export function amountCell(profile, value, whole) {
    const cell = element('td', { className: 'amount' });
    if (!value) return cell;
    // Only a count can be so long that it would push the share out of the cell.
    const text = formatValue(profile, value);
    const isLong = /^[\d,]{10,}$/.test(text);
    if (isLong) cell.title = text;
    cell.append(
        element('span', {}, isLong ? formatMillions(Number(text.replaceAll(',', ''))) : text),
        ' ',
        muted(formatShare(value, whole)),
    );
    cell.style.setProperty('--share', `${(100 * value) / whole}%`);
    return cell;
}

/**
 * @param {string} text
 * @param {string} className
 */
export function textCell(text, className = '') {
    return element('td', { className, title: clipText(text) }, clipText(text));
}

/**
 * Where a name does not fit, its qualifiers give way before its end does.
 * @param {string} name
 */
export function nameCell(name) {
    const title = clipText(name);
    const parts = splitName(title);
    const end = title.length - parts[parts.length - 1].length;
    return element(
        'td',
        { title },
        element(
            'div',
            { className: 'name' },
            muted(title.slice(0, end)),
            element('span', {}, title.slice(end)),
        ),
    );
}

/**
 * A row that selects its function.
 * @param {Store} store
 * @param {number} symbol
 * @param {HTMLElement[]} cells
 * @param {boolean} arrowsSelect false in a list that a new selection would replace
 */
export function symbolRow(store, symbol, cells, arrowsSelect) {
    const { list } = store.profile.symbols;
    const select = () => store.update({ selected: list[symbol].key });
    const moveTo = (/** @type {Element?} */ next) => {
        if (!(next instanceof HTMLElement)) return;
        next.focus({ preventScroll: true });
        next.scrollIntoView({ block: 'nearest' });
        if (arrowsSelect) store.update({ selected: list[Number(next.dataset.symbol)].key }, true);
    };
    const row = element('tr', { tabIndex: -1, onclick: singleClick(select) }, ...cells);
    // A double click would mark the name that has taken this one's place.
    if (!arrowsSelect) row.onmousedown = (event) => event.detail < 2;
    row.dataset.symbol = String(symbol);
    row.addEventListener('keydown', (event) => {
        if (event.key === 'Enter') select();
        else if (event.key === 'ArrowDown') moveTo(row.nextElementSibling);
        else if (event.key === 'ArrowUp') moveTo(row.previousElementSibling);
        else return;
        event.preventDefault();
    });
    return row;
}

/**
 * @param {Scene} scene
 * @returns {Column[]}
 */
function tableColumns({ profile, sums, plain, palette, verdicts, part, mainCallees }) {
    const { list } = profile.symbols;
    /** @type {(id: 'self' | 'total', title: string) => Column} */
    const amount = (id, title) => ({
        id,
        title,
        className: 'amount',
        // Memory without a stack must not push a leak down the table.
        order: (symbol) =>
            UNTRACKED.has(profile.symbols.list[symbol].name)
                ? sums[id][symbol] / (plain.total[0] + 1)
                : sums[id][symbol],
        cell: (symbol) => amountCell(profile, sums[id][symbol], plain.total[0]),
    });
    /** @type {Column} */
    const name = {
        id: 'name',
        title: 'Function',
        className: '',
        order: (symbol) => list[symbol].name,
        cell: (symbol) => nameCell(list[symbol].name),
    };
    /** @type {Column} */
    const library = {
        id: 'library',
        title: 'Library',
        className: 'library',
        order: (symbol) => list[symbol].library,
        cell: (symbol) => textCell(list[symbol].library, 'library muted'),
    };
    if (profile.diff) return [name, ...diffColumns(profile, sums, verdicts, part)];
    if (mainCallees)
        return [
            name,
            calleeColumn(mainCallees, sums),
            amount('self', 'Self'),
            amount('total', 'Total'),
        ];
    const libraries = palette.libraries.length ? [library] : [];
    return [name, ...libraries, amount('self', 'Self'), amount('total', 'Total')];
}

/**
 * @param {NonNullable<Scene['mainCallees']>} callees
 * @param {Scene['sums']} sums
 * @returns {Column}
 */
function calleeColumn(callees, { self }) {
    return {
        id: 'callee',
        title: 'Self, mostly in',
        className: 'callee',
        order: (symbol) => callees.get(symbol)?.name ?? '',
        cell: (symbol) => {
            const callee = callees.get(symbol);
            const text = callee ? `${formatShare(callee.value, self[symbol])} ${callee.name}` : '';
            return textCell(text, 'callee muted');
        },
    };
}

/**
 * @param {Profile} profile
 * @param {Scene['sums']} sums
 * @param {Scene['verdicts']} verdicts
 * @param {Scene['part']} part
 * @returns {Column[]}
 */
function diffColumns(profile, { self, baseSelf }, verdicts, part) {
    const change = (/** @type {number} */ symbol) => self[symbol] - baseSelf[symbol];
    const trend = (/** @type {number} */ symbol) => verdicts.get(symbol)?.trend ?? '';
    const finding = (/** @type {number} */ symbol) => verdicts.get(symbol)?.finding ?? '';
    const verdictText = (/** @type {number} */ symbol) => {
        const [verdict, leader] = [verdicts.get(symbol), profile.leaders.get(symbol)];
        if (leader !== undefined && verdicts.has(leader))
            return `judged with ${profile.symbols.list[leader].name}`;
        return verdict ? formatVerdict(profile, verdict) + formatWithin(verdict, part) : '';
    };
    /** @type {(id: string, title: string, values: Float64Array) => Column} */
    const side = (id, title, values) => ({
        id,
        title,
        className: 'figure side',
        order: (symbol) => values[symbol],
        cell: (symbol) => textCell(formatValue(profile, values[symbol]), 'figure side'),
    });
    return [
        side('base', 'Base self', baseSelf),
        side('head', 'Head self', self),
        {
            id: 'change',
            title: 'Change',
            className: 'figure',
            order: change,
            cell: (symbol) =>
                textCell(formatChange(profile, change(symbol)), `figure ${trend(symbol)}`),
        },
        {
            id: 'verdict',
            title: 'Verdict and interval',
            className: 'verdict',
            // As in the text: by finding, and then by the size of the change.
            order: (symbol) =>
                100 * FINDING_ORDER.indexOf(finding(symbol)) + Math.log1p(Math.abs(change(symbol))),
            cell: (symbol) => textCell(verdictText(symbol), trend(symbol) || 'muted'),
        },
    ];
}

/**
 * @param {Scene} scene
 * @param {Column} column
 */
function sortedSymbols({ profile, sums, state }, column) {
    const symbols = [];
    for (const [id, { kind }] of profile.symbols.list.entries()) {
        if (kind >= 0 && (sums.total[id] || sums.base[id]))
            symbols.push({ id, order: column.order(id) });
    }
    const upwards = (typeof symbols[0]?.order === 'string') !== state.reverse ? 1 : -1;
    symbols.sort((a, b) =>
        a.order === b.order
            ? sums.total[b.id] - sums.total[a.id]
            : a.order < b.order
              ? -upwards
              : upwards,
    );
    return { ids: symbols.map(({ id }) => id), upwards: upwards > 0 };
}

export class FunctionTable {
    area = byId('functions');
    table = /** @type {HTMLTableElement} */ (this.area.firstElementChild);
    body = this.table.tBodies[0];
    /** @type {number[]} */
    symbols = [];
    /** @type {Column[]} */
    columns = [];
    /** The function that the details are about, or 0. */
    shown = 0;
    /** What the keys act on: the same, or a thread that was selected in the graph. */
    chosen = 0;
    sortMemo = memo();
    rowsMemo = memo();

    /** @param {Store} store */
    constructor(store) {
        this.store = store;
        this.area.addEventListener('scroll', () => {
            const { scrollTop, clientHeight, scrollHeight } = this.area;
            if (scrollTop + 2 * clientHeight > scrollHeight) this.addRows();
        });
    }

    /** @param {Scene} scene */
    render(scene) {
        const { profile, sums, state, matches } = scene;
        const sorted = this.sortMemo([sums, state.sort, state.reverse], () => {
            this.columns = tableColumns(scene);
            const usual = profile.diff ? 'verdict' : 'self';
            const id = this.columns.some((each) => each.id === state.sort) ? state.sort : usual;
            const column = this.columns.filter((each) => each.id === id)[0];
            const { ids, upwards } = sortedSymbols(scene, column);
            this.renderHead(column, upwards);
            return ids;
        });
        const hadFocus = this.body.contains(document.activeElement);
        this.rowsMemo([sorted, state.search], () => {
            this.symbols = matches ? sorted.filter((symbol) => matches.flags[symbol]) : sorted;
            this.body.replaceChildren();
            this.area.scrollTop = 0;
            this.addRows();
        });
        const selected = profile.symbols.ids.get(state.selected) ?? 0;
        const isThread = profile.symbols.list[selected].kind === Kind.THREAD;
        const present = selected && (sums.total[selected] || sums.base[selected]);
        const firstCode = this.symbols.find((id) => profile.symbols.list[id].kind !== Kind.MARKER);
        this.shown = present ? selected : (firstCode ?? this.symbols[0] ?? 0);
        this.chosen = isThread ? selected : this.shown;
        this.markShown();
        if (hadFocus)
            /** @type {HTMLElement?} */ (this.body.querySelector('[aria-current=true]'))?.focus({
                preventScroll: true,
            });
    }

    /**
     * @param {Column} sortedBy
     * @param {boolean} upwards
     */
    renderHead(sortedBy, upwards) {
        const head = this.table.createTHead();
        const focused = [...head.querySelectorAll('button')].findIndex((each) =>
            each.matches(':focus'),
        );
        const cells = this.columns.map((column) => {
            const reverse = column === sortedBy && !this.store.state.reverse;
            const onclick = () => this.store.update({ sort: column.id, reverse }, true);
            const cell = element(
                'th',
                { className: column.className, scope: 'col' },
                element('button', { onclick }, column.title),
            );
            if (column === sortedBy)
                cell.setAttribute('aria-sort', upwards ? 'ascending' : 'descending');
            return cell;
        });
        head.replaceChildren(element('tr', {}, ...cells));
        head.querySelectorAll('button')[focused]?.focus();
    }

    /** A screenful at a time, as the table scrolls: a profile can have a million functions. */
    addRows() {
        const { length } = this.body.rows;
        const count = Math.ceil(innerHeight / TABLE_ROW_HEIGHT);
        this.body.append(
            ...this.symbols.slice(length, length + count).map((symbol) =>
                symbolRow(
                    this.store,
                    symbol,
                    this.columns.map((column) => column.cell(symbol)),
                    true,
                ),
            ),
        );
        this.markShown();
    }

    markShown() {
        const rows = [...this.body.rows];
        const shown = rows.find((row) => row.dataset.symbol === String(this.shown));
        for (const row of rows) {
            row.setAttribute('aria-current', String(row === shown));
            row.tabIndex = row === (shown ?? rows[0]) ? 0 : -1;
        }
    }
}
