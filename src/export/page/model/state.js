// The whole view is one State, kept in the URL's fragment.

/** @import { Profile } from '../decode/profile.js' */

/** @typedef {ReturnType<typeof initialState>} State */

/** @param {Profile} profile */
function initialState(profile) {
    return {
        /** An event; empty for the profile's first. */
        metric: '',
        view: 'flame',
        /** A path of boxes, as layout/box.js spells it. */
        zoom: '',
        search: '',
        /** This and the next three hold symbols' keys. */
        selected: '',
        /** Each is called by the one before. */
        focus: /** @type {string[]} */ ([]),
        hide: /** @type {string[]} */ ([]),
        exclude: /** @type {string[]} */ ([]),
        /** A name, an id, or both with a space between. */
        process: '',
        /** It may also be "THREAD in PROCESS". */
        thread: '',
        /** Each is "key=value". */
        label: /** @type {string[]} */ ([]),
        /** In nanoseconds. There is a range only if to is above from. */
        from: 0,
        to: 0,
        fold: false,
        shorten: true,
        threads: profile.showThreads,
        lines: profile.showLines,
        own: profile.showOwn,
        /** The user's corrections of what is own code, as ownedUnit names them. */
        ownCode: /** @type {string[]} */ ([]),
        libraryCode: /** @type {string[]} */ ([]),
        /** Empty, these three leave the choice to the page. */
        color: '',
        theme: '',
        sort: '',
        reverse: false,
    };
}

/**
 * Whether the tables' figures are those of a part of the profile.
 * @param {State} state
 */
export function isNarrowed({ process, thread, label, focus, hide, exclude, to, own }) {
    return (
        Boolean(process || thread || to || own) ||
        [label, focus, hide, exclude].some((list) => list.length)
    );
}

export class Store {
    /** @param {Profile} profile */
    constructor(profile) {
        this.profile = profile;
        this.initial = initialState(profile);
        /** What the URL asked for and this profile lacks. It lasts until the view changes. */
        this.lacking = /** @type {string[]} */ ([]);
        this.state = this.parse(location.hash);
        this.onChange = () => {};
        addEventListener('hashchange', () => {
            this.state = this.parse(location.hash);
            this.onChange();
        });
    }

    /**
     * @param {Partial<State>} changes
     * @param {boolean} minor whether Back should pass over this step
     */
    update(changes, minor = false) {
        const before = this.spell();
        this.state = this.mend({ ...this.state, ...changes });
        const fragment = this.spell();
        if (fragment === before) return;
        this.lacking = [];
        try {
            history[minor ? 'replaceState' : 'pushState'](null, '', `#${fragment}`);
        } catch {
            // A sandboxed frame may have no history. The view still changes.
        }
        this.onChange();
    }

    reset() {
        const { metric, theme, color } = this.state;
        this.update({ ...this.initial, metric, theme, color });
    }

    /**
     * Drops what this profile cannot show: a URL may outlive the page it came from.
     * @param {State} state
     */
    mend(state) {
        const { duration, symbols, metrics } = this.profile;
        const views = duration ? ['flame', 'inverted', 'chart'] : ['flame', 'inverted'];
        const from = Math.max(Math.floor(state.from), 0);
        const to = Math.min(Math.ceil(state.to), duration);
        return {
            ...state,
            metric: metrics.some(({ event }) => event === state.metric) ? state.metric : '',
            view: views.includes(state.view) ? state.view : 'flame',
            focus: state.focus.filter((key) => symbols.list[symbols.ids.get(key) ?? 0].kind >= 0),
            ...(from < to && to - from < duration ? { from, to } : { from: 0, to: 0 }),
        };
    }

    /** @param {string} fragment */
    parse(fragment) {
        const given = new URLSearchParams(fragment.slice(1));
        const entries = Object.entries(this.initial).map(([key, usual]) => {
            const text = given.get(key);
            if (text === null) return [key, usual];
            if (typeof usual === 'boolean') return [key, text === '1'];
            if (typeof usual === 'number') return [key, Number(text) || 0];
            return [key, Array.isArray(usual) ? given.getAll(key) : text];
        });
        const asked = /** @type {State} */ (Object.fromEntries(entries));
        const state = this.mend(asked);
        this.lacking = [
            ...(asked.metric === state.metric ? [] : [`the metric ${asked.metric}`]),
            ...asked.focus
                .filter((key) => !state.focus.includes(key))
                .map((key) => `a focus on ${key}`),
        ];
        return state;
    }

    spell() {
        const fields = new URLSearchParams();
        for (const [key, value] of Object.entries(this.state)) {
            if (value === this.initial[/** @type {keyof State} */ (key)]) continue;
            for (const item of [value].flat()) {
                fields.append(key, String(typeof item === 'boolean' ? Number(item) : item));
            }
        }
        return fields.toString();
    }
}
