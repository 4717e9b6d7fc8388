// Loads the profile and redraws the page whenever its state changes. The build puts this module
// last, and no other may run another's code while it loads.

import { loadProfile } from './decode/profile.js';
import { byId } from './draw/dom.js';
import { memo } from './memo.js';
import { Store } from './model/state.js';
import { setUpCases } from './parts/cases.js';
import { renderDetails } from './parts/details.js';
import { renderChips, renderLegend } from './parts/footer.js';
import { Graph } from './parts/graph.js';
import { renderHeader, renderHeadline, renderLacking, setUpMetrics } from './parts/header.js';
import { setUpKeys } from './parts/keys.js';
import { Splitter } from './parts/splitter.js';
import { FunctionTable } from './parts/table.js';
import { Timeline } from './parts/timeline.js';
import { Toolbar } from './parts/toolbar.js';
import { sceneMaker } from './scene.js';

const systemDark = matchMedia('(prefers-color-scheme: dark)');

/** @param {string} theme */
function applyTheme(theme) {
    const dark = theme === 'dark' || (theme !== 'light' && systemDark.matches);
    document.documentElement.dataset.theme = dark ? 'dark' : 'light';
    byId('theme').textContent = dark ? 'Light' : 'Dark';
    return dark;
}

/** @param {string} text */
function showMessage(text) {
    Object.assign(byId('message'), { textContent: text, hidden: false });
    byId('main').hidden = true;
}

/** The page's parts. A browser's "Save page" keeps what the script added, so each start is from these. */
function freshParts() {
    const parts = /** @type {HTMLTemplateElement} */ (byId('parts'));
    return /** @type {DocumentFragment} */ (parts.content.cloneNode(true));
}

/**
 * @typedef {object} Views
 * @property {() => void} redraw
 * @property {() => void} stop
 * @property {Splitter} [splitter]
 */

/**
 * Every view is built from one metric's samples, so each metric gets new ones.
 * @param {Store} store
 * @param {Views} [previous]
 * @returns {Views}
 */
function showViews(store, previous) {
    previous?.stop();
    renderHeader(store.profile);
    byId('main').replaceWith(/** @type {HTMLElement} */ (freshParts().getElementById('main')));
    if (!(store.profile.stacks.total[0] > 0)) {
        const { isOfStalls, notes } = store.profile;
        const why = isOfStalls && notes.find((note) => note.includes('event loop'));
        const empty = why || 'This profile is empty: it has no samples.';
        showMessage(store.profile.isLevel ? 'Nothing remained in use.' : empty);
        return { redraw: () => {}, stop: () => {}, splitter: previous?.splitter };
    }
    byId('message').hidden = true;
    const listeners = new AbortController();
    const { signal } = listeners;
    const makeScene = sceneMaker(store.profile);
    const currentScene = () => makeScene(store.state, applyTheme(store.state.theme));
    const first = currentScene();
    byId('main').hidden = false;
    const renderCases = setUpCases(store);
    const toolbar = new Toolbar(store, first);
    const timeline = new Timeline(store, first);
    const graph = new Graph(store, first);
    const table = new FunctionTable(store);
    const [legendMemo, detailsMemo] = [memo(), memo()];
    const splitter = new Splitter(previous?.splitter);
    setUpKeys(store, graph, toolbar, table, signal);

    const showDetails = () => {
        if (signal.aborted) return;
        const { scene } = graph;
        detailsMemo(
            [scene.plain, table.shown, scene.state.ownCode.length, scene.state.libraryCode.length],
            () => renderDetails(store, scene, table.shown),
        );
    };
    const redraw = () => {
        if (signal.aborted) return;
        const scene = currentScene();
        renderHeadline(scene);
        renderCases(scene);
        toolbar.render(scene);
        legendMemo([scene.palette, scene.plain], () => renderLegend(scene));
        renderChips(store, scene);
        table.render(scene);
        // Details take a pass over the whole profile, so they wait until the graph is on the screen.
        requestAnimationFrame(() => setTimeout(showDetails));
        timeline.render(scene);
        splitter.render(scene);
        graph.render(scene);
    };
    redraw();
    const observer = new ResizeObserver(() => requestAnimationFrame(redraw));
    observer.observe(graph.area);
    signal.addEventListener('abort', () => observer.disconnect());
    addEventListener('resize', redraw, { signal });
    return { redraw, stop: () => listeners.abort(), splitter };
}

async function start() {
    byId('page').replaceChildren(freshParts());
    applyTheme('');
    byId('show-help').onclick = () => /** @type {HTMLDialogElement} */ (byId('help')).showModal();
    const store = new Store(
        await loadProfile(new URLSearchParams(location.hash.slice(1)).get('metric') ?? ''),
    );
    setUpMetrics(store.profile, (event) => store.update({ metric: event, zoom: '' }));
    renderLacking(store.lacking);
    applyTheme(store.state.theme);
    let views = showViews(store);
    let { metric } = store.state;

    const loadMetric = async () => {
        const wanted = (metric = store.state.metric);
        document.body.setAttribute('aria-busy', 'true');
        const profile = await loadProfile(wanted);
        if (wanted !== metric) return;
        store.profile = profile;
        views = showViews(store, views);
        document.body.removeAttribute('aria-busy');
    };
    store.onChange = () => {
        applyTheme(store.state.theme);
        renderLacking(store.lacking);
        if (store.state.metric === metric) views.redraw();
        else loadMetric();
    };
    systemDark.addEventListener('change', () => store.onChange());
    byId('theme').onclick = () =>
        store.update({ theme: applyTheme(store.state.theme) ? 'light' : 'dark' }, true);
}

try {
    await start();
} catch (error) {
    showMessage(
        `This page cannot be shown. The file may be damaged, or the browser too old. (${error})`,
    );
}
document.body.removeAttribute('aria-busy');
