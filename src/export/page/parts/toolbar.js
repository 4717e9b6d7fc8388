// The controls: views, search, switches and colours.

/** @import { Store } from '../model/state.js' */
/** @import { Scene } from '../scene.js' */
import { byId } from '../draw/dom.js';
import { formatAmount, formatShare } from '../draw/format.js';
import { spellZoom } from '../layout/box.js';
import { setUpFilters } from './filters.js';

/** @typedef {'fold' | 'shorten' | 'threads' | 'lines'} Switch */

export class Toolbar {
    search = /** @type {HTMLInputElement} */ (byId('search'));
    color = /** @type {HTMLSelectElement} */ (byId('color'));
    views = [...byId('views').querySelectorAll('button')];
    switches = [...byId('switches').querySelectorAll('input')];
    /** The match that Enter last went to. */
    visited = -1;

    /**
     * @param {Store} store
     * @param {Scene} scene
     */
    constructor(store, scene) {
        this.store = store;
        this.scene = scene;
        this.renderFilters = setUpFilters(store);
        const { profile, palette } = scene;

        if (!profile.duration) this.views.pop()?.remove();
        for (const button of this.views) button.onclick = () => this.setView(button.value);
        const useless = {
            threads: !profile.origins.some((origin) => origin.thread),
            lines: !profile.hasLines,
        };
        for (const input of this.switches) {
            input.onchange = () => this.flip(/** @type {Switch} */ (input.name));
            /** @type {HTMLElement} */ (input.parentElement).hidden = Reflect.get(
                useless,
                input.name,
            );
        }
        this.color.hidden = profile.diff || !palette.libraries.length;
        this.color.onchange = () => store.update({ color: this.color.value }, true);
        this.search.oninput = () => {
            this.visited = -1;
            store.update({ search: this.search.value, selected: '' }, store.state.search !== '');
        };
        this.search.onkeydown = ({ key, shiftKey }) => {
            if (key === 'Enter') this.visitMatch(shiftKey ? -1 : 1);
        };
    }

    /** @param {string} view */
    setView(view) {
        if (view !== this.store.state.view && this.views.some(({ value }) => value === view)) {
            this.store.update({ view, zoom: '' });
        }
    }

    /** @param {Switch} name */
    flip(name) {
        this.store.update({ [name]: !this.store.state[name] });
    }

    flipColors() {
        this.store.update({ color: this.scene.palette.byLibrary ? 'kind' : 'library' }, true);
    }

    /**
     * Zooms the flame graph to each match in turn, the heaviest first.
     * @param {number} step 1 or -1
     */
    visitMatch(step) {
        const { matches, profile, tree, shape } = this.scene;
        if (!matches?.outermost.length) return;
        const nodes = matches.outermost.sort((a, b) => tree.width[b] - tree.width[a]);
        this.visited = (Math.max(this.visited + step, -1) + nodes.length) % nodes.length;
        const path = [];
        for (let node = nodes[this.visited]; node; node = tree.parent[node]) path.push(node);
        this.store.update({
            view: 'flame',
            // The chart may have added a row of threads, which the path then includes.
            threads: shape.threads,
            selected: profile.symbols.list[tree.symbol[path[0]]].key,
            zoom: spellZoom(profile, tree, path.reverse()),
        });
    }

    /** @param {Scene} scene */
    render(scene) {
        this.scene = scene;
        const { state, matches, profile, tree, palette } = scene;
        for (const button of this.views)
            button.setAttribute('aria-pressed', String(button.value === state.view));
        for (const input of this.switches)
            input.checked = state[/** @type {Switch} */ (input.name)];
        if (this.search.value !== state.search) this.search.value = state.search;
        this.color.value = palette.byLibrary ? 'library' : 'kind';
        this.renderFilters(state);

        const found = !matches
            ? ''
            : !matches.outermost.length
              ? 'No match'
              : `${formatShare(matches.total, tree.total[0])} matched (${formatAmount(profile, matches.total)})`;
        byId('matched').textContent = matches && !matches.valid ? `${found}, as plain text` : found;
    }
}
