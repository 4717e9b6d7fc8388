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
import { renderHeader, renderHeadline, renderMetrics } from './parts/header.js';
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

/** @param {Store} store */
function showViews(store) {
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
    const splitter = new Splitter();
    setUpKeys(store, graph, toolbar, table);

    const showDetails = () => {
        const { scene } = graph;
        detailsMemo([scene.plain, table.shown], () => renderDetails(store, scene, table.shown));
    };
    store.onChange = () => {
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
    store.onChange();
    const observer = new ResizeObserver(() => requestAnimationFrame(store.onChange));
    observer.observe(graph.area);
    addEventListener('resize', store.onChange);
}

async function start() {
    // A browser's "Save page" keeps what the script added, so each start is from the template.
    const parts = /** @type {HTMLTemplateElement} */ (byId('parts'));
    byId('page').replaceChildren(parts.content.cloneNode(true));
    applyTheme('');
    byId('show-help').onclick = () => /** @type {HTMLDialogElement} */ (byId('help')).showModal();
    const metric = new URLSearchParams(location.hash.slice(1)).get('metric') ?? '';
    const profile = await loadProfile(metric);
    const store = new Store(profile);
    store.onChange = () => applyTheme(store.state.theme);
    store.onChange();
    systemDark.addEventListener('change', () => store.onChange());
    byId('theme').onclick = () =>
        store.update({ theme: applyTheme(store.state.theme) ? 'light' : 'dark' }, true);
    renderHeader(profile);
    // Every view is built from one metric's samples, so another starts the page again.
    const followMetric = () => store.state.metric !== metric && location.reload();
    addEventListener('hashchange', followMetric);
    renderMetrics(profile, (event) => {
        store.update({ metric: event, zoom: '' });
        followMetric();
    });
    if (profile.stacks.total[0] > 0) showViews(store);
    else showMessage('This profile is empty: it has no samples.');
}

try {
    await start();
} catch (error) {
    showMessage(
        `This page cannot be shown. The file may be damaged, or the browser too old. (${error})`,
    );
}
document.body.removeAttribute('aria-busy');
