// The keys that work anywhere on the page. page.html lists them in its help.

/** @import { Store } from '../model/state.js' */
/** @import { Graph } from './graph.js' */
/** @import { FunctionTable } from './table.js' */
/** @import { Toolbar } from './toolbar.js' */
import { byId } from '../draw/dom.js';
import { actOnSymbol } from './details.js';

/** @param {Store} store */
function stepBack(store) {
    const { search, zoom } = store.state;
    store.update(search ? { search: '' } : zoom ? { zoom: '' } : { from: 0, to: 0 });
}

/**
 * @param {Store} store
 * @param {Graph} graph
 * @param {Toolbar} toolbar
 * @param {FunctionTable} table
 * @param {AbortSignal} signal
 */
export function setUpKeys(store, graph, toolbar, table, signal) {
    /** A caller or a callee that the arrows have reached, or else the selected function. */
    const subject = () => {
        const row = /** @type {HTMLElement?} */ (document.querySelector('#details tr:focus'));
        return row ? Number(row.dataset.symbol) : table.chosen;
    };
    /** @type {Record<string, () => void>} */
    const anywhere = {
        '/': () => {
            toolbar.search.focus();
            toolbar.search.select();
        },
        '?': () => byId('show-help').click(),
        Escape: () => stepBack(store),
        Backspace: () => graph.zoomOut(),
        0: () => store.reset(),
        1: () => toolbar.setView('flame'),
        2: () => toolbar.setView('inverted'),
        3: () => toolbar.setView('chart'),
        f: () => actOnSymbol(store, 'focus', subject()),
        h: () => actOnSymbol(store, 'hide', subject()),
        x: () => actOnSymbol(store, 'exclude', subject()),
        r: () => toolbar.flip('fold'),
        s: () => toolbar.flip('shorten'),
        t: () => toolbar.flip('threads'),
        l: () => toolbar.flip('lines'),
        o: () => toolbar.flip('own'),
        c: () => toolbar.flipColors(),
        d: () => byId('theme').click(),
    };
    /** @type {Record<string, () => void>} */
    const inGraph = {
        ArrowLeft: () => graph.move(-1, 0),
        ArrowRight: () => graph.move(1, 0),
        ArrowUp: () => graph.move(0, -1),
        ArrowDown: () => graph.move(0, 1),
        Enter: () => graph.activate(graph.cursor?.cell),
    };

    /** @param {KeyboardEvent} event */
    const actionFor = ({ key, target, ctrlKey, metaKey, altKey }) => {
        // The browser's own search cannot see into a canvas.
        if (ctrlKey || metaKey || altKey)
            return key === 'f' && !altKey && target !== toolbar.search ? anywhere['/'] : null;
        if (target === toolbar.search) {
            return key === 'Escape'
                ? () => {
                      store.update({ search: '' });
                      graph.area.focus();
                  }
                : null;
        }
        if (target instanceof HTMLSelectElement) return null;
        return (
            anywhere[key] ??
            (target === graph.area || target === document.body ? inGraph[key] : null)
        );
    };
    addEventListener(
        'keydown',
        (event) => {
            const action =
                !event.defaultPrevented && !byId('help').hasAttribute('open') && actionFor(event);
            if (!action) return;
            event.preventDefault();
            action();
        },
        { signal },
    );
}
