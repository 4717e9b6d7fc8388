// Under the graph: the legend, and a chip for each thing that narrows the view.

/** @import { State, Store } from '../model/state.js' */
/** @import { Scene } from '../scene.js' */
import { baseName, MARKERS } from '../decode/symbols.js';
import { clipText } from '../draw/describe.js';
import { byId, element, freshPen, muted, singleClick } from '../draw/dom.js';
import { formatDuration, formatMoment, formatShare } from '../draw/format.js';
import { fillWith } from '../draw/paint.js';
import { isEndOfZoom } from '../layout/box.js';
import { threadWithoutProcess } from '../model/samples.js';

const MARKER_HINTS = new Map([
    ['[unsampled]', ' seen by no sample'],
    ['[lost]', ' dropped samples'],
    ['[truncated]', ' root not reached'],
    ['[skipped]', ' frames left out'],
]);

/** @param {Scene} scene */
export function renderLegend({ palette, plain }) {
    byId('legend').replaceChildren(
        ...palette.legend(plain).map(({ name, paint, value }) => {
            const swatch = element('canvas', {});
            fillWith(freshPen(swatch, 12, 12), palette, paint, [0, 0, 12, 12]);
            const title = MARKERS.get(name) ?? (value ? 'The share is of self time.' : '');
            return element(
                'li',
                { title },
                swatch,
                element('span', {}, clipText(name) + (MARKER_HINTS.get(name) ?? '')),
                value ? muted(formatShare(value, plain.total[0])) : '',
            );
        }),
    );
}

/**
 * @param {Store} store
 * @param {Scene} scene
 */
export function renderChips(store, { profile, state, zoomed, tree }) {
    const { symbols } = profile;
    /** @type {[string, Partial<State>][]} each chip's text, and what undoes it */
    const chips = [];
    if (state.to) {
        const ends = [state.from, state.to].map((ns) =>
            formatMoment(ns, (state.to - state.from) / 100),
        );
        chips.push([
            `${ends.join(' to ')} (${formatDuration(state.to - state.from)})`,
            { from: 0, to: 0 },
        ]);
    }
    if (state.process)
        chips.push([
            `Process: ${state.process}`,
            { process: '', thread: threadWithoutProcess(profile, state) },
        ]);
    if (state.thread) chips.push([`Thread: ${state.thread}`, { thread: '' }]);
    const lists = /** @type {const} */ ([
        ['label', 'Label'],
        ['focus', 'Focus'],
        ['hide', 'Hidden'],
        ['exclude', 'Excluded'],
        ['ownCode', 'Own code'],
        ['libraryCode', 'Not own code'],
    ]);
    for (const [field, title] of lists) {
        for (const key of state[field]) {
            const isPath = field === 'ownCode' || field === 'libraryCode';
            chips.push([
                `${title}: ${isPath ? baseName(key) : symbols.nameOf(key)}`,
                { [field]: state[field].filter((each) => each !== key) },
            ]);
        }
    }
    if (zoomed && state.zoom) {
        const { name } = symbols.list[tree.symbol[zoomed.node]];
        const isWhole = isEndOfZoom(profile, tree, zoomed, state.zoom);
        chips.push([isWhole ? `Zoom: ${name}` : `Zoom fell back to ${name}`, { zoom: '' }]);
    }
    byId('chips').replaceChildren(
        ...chips.map(([text, undo]) =>
            element(
                'button',
                { title: 'Remove', onclick: singleClick(() => store.update(undo)) },
                element('span', {}, clipText(text)),
            ),
        ),
    );
}
