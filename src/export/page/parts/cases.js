// A comparison's table of a harness's cases, and of the figures of whole runs.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Store } from '../model/state.js' */
/** @import { Scene } from '../scene.js' */
import { trendOfFinding } from '../decode/comparison.js';
import { byId, element } from '../draw/dom.js';
import { CASE_LABEL } from '../model/verdicts.js';
import { textCell } from './table.js';

/** @typedef {Profile['figures'][number]} Figure */

/**
 * The text formats keep to ASCII; the rest of the page does not.
 * @param {string} text
 */
function typeset(text) {
    return text.replace(/(^| )-(?=\d)/g, '$1−').replace(/(?<=\d )us\b/g, 'µs');
}

/**
 * A case's row shows that case alone, or all again.
 * @param {Store} store
 * @param {Figure} figure
 */
function figureRow(store, { name, base, head, change, interval, finding, remark, headline }) {
    const trend = trendOfFinding(finding);
    const row = element(
        'tr',
        {},
        textCell(name),
        textCell(typeset(base), 'figure side'),
        textCell(typeset(head), 'figure side'),
        textCell(typeset(change), `figure ${trend}`),
        textCell(typeset(interval), 'interval muted'),
        textCell(finding, `finding ${finding === 'not judged' ? 'grew' : trend || 'muted'}`),
        textCell(typeset(remark), 'remark muted'),
    );
    if (!headline) return row;
    const pair = `${CASE_LABEL}=${name}`;
    const toggle = () => {
        const others = store.state.label.filter((each) => !each.startsWith(`${CASE_LABEL}=`));
        store.update({ label: store.state.label.includes(pair) ? others : [...others, pair] });
    };
    row.dataset.label = pair;
    row.addEventListener('keydown', (event) => event.key === 'Enter' && toggle());
    return Object.assign(row, { tabIndex: 0, onclick: toggle });
}

/**
 * Returns the function that marks the chosen case.
 * @param {Store} store
 */
export function setUpCases(store) {
    const { figures } = store.profile;
    const hasCases = figures.some(({ headline }) => headline);
    const titles = [
        [hasCases ? 'Case (one operation)' : 'Figure', ''],
        ['Base', 'figure side'],
        ['Head', 'figure side'],
        ['Change', 'figure'],
        ['95% interval', 'interval'],
        ['Finding', 'finding'],
        ['', 'remark'],
    ].map(([title, className]) => element('th', { className, scope: 'col' }, title));
    const rows = figures.map((figure) => figureRow(store, figure));
    const [head, body] = [element('thead', {}, element('tr', {}, ...titles)), element('tbody', {})];
    for (const row of rows) body.append(row);
    byId('cases').replaceChildren(element('table', {}, head, body));
    byId('cases').hidden = !rows.length;
    return (/** @type {Scene} */ { state }) => {
        for (const row of rows)
            row.setAttribute('aria-current', String(state.label.includes(row.dataset.label ?? '')));
    };
}
