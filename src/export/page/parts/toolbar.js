// The controls: views, search, switches and colours.

/** @import { Store } from '../model/state.js' */
/** @import { Scene } from '../scene.js' */
import { byId } from '../draw/dom.js';
import { formatAmount, formatCount, formatShare } from '../draw/format.js';
import { spellZoom } from '../layout/box.js';
import { memo } from '../memo.js';
import { matchTour } from '../model/search.js';
import { setUpFilters } from './filters.js';

/** @typedef {'fold' | 'shorten' | 'threads' | 'lines' | 'own'} Switch */

export class Toolbar {
    search = /** @type {HTMLInputElement} */ (byId('search'));
    color = /** @type {HTMLSelectElement} */ (byId('color'));
    views = [...byId('views').querySelectorAll('button')];
    switches = [...byId('switches').querySelectorAll('input')];
    tourMemo = memo();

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
        this.color.hidden = profile.diff || palette.schemes.length < 2;
        this.color.append(...palette.schemes.map((name) => new Option(`Colour by ${name}`, name)));
        this.color.onchange = () => store.update({ color: this.color.value }, true);
        this.search.oninput = () => {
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
        const { schemes, scheme } = this.scene.palette;
        this.store.update({ color: schemes[(schemes.indexOf(scheme) + 1) % schemes.length] }, true);
    }

    /** Its stops are listed when Enter is first pressed. */
    get tour() {
        const { matches, state } = this.scene;
        return this.tourMemo([matches, state.view], () => ({
            stops: /** @type {ReturnType<typeof matchTour>} */ ([]),
            at: -1,
            /** The selection and the zoom of that stop. */
            place: '',
        }));
    }

    /** @param {number} step 1 or -1 */
    visitMatch(step) {
        const { tour } = this;
        const { matches, profile, tree, state, zoomed } = this.scene;
        if (!matches?.nodes.length) return;
        if (tour.at < 0) tour.stops = matchTour(tree, matches.nodes, state.view);
        tour.at = (Math.max(tour.at + step, -1) + tour.stops.length) % tour.stops.length;
        const { symbol, path } = tour.stops[tour.at];
        this.store.update({
            selected: profile.symbols.list[symbol].key,
            zoom: zoomed ? spellZoom(profile, tree, path()) : '',
        });
        tour.place = this.store.state.selected + this.store.state.zoom;
        this.render(this.scene);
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
        this.color.value = palette.scheme;
        this.renderFilters(state);

        const found = !matches
            ? ''
            : !matches.nodes.length && !matches.total
              ? 'No match'
              : `${formatShare(matches.total, tree.total[0])} matched (${formatAmount(profile, matches.total)})`;
        const { at, stops, place } = this.tour;
        byId('matched').textContent = [
            at >= 0 &&
                place === state.selected + state.zoom &&
                `${formatCount(at + 1)} of ${formatCount(stops.length)}`,
            found,
            matches && !matches.valid && 'as plain text',
        ]
            .filter(Boolean)
            .join(', ');
    }
}
