// The menus of processes, threads and labels.

/** @import { Origin, Profile } from './profile.js' */
/** @import { State, Store } from './state.js' */
import { clipText } from './describe.js';
import { byId } from './dom.js';
import { formatShare } from './format.js';

const MOST_CHOICES = 300;
const MOST_LABEL_KEYS = 8;

/** @typedef {{origin: Origin, value: number}} Weighed */

/**
 * Groups origins by a key, the heaviest group first. Those with an empty key are left out.
 * @param {Weighed[]} origins
 * @param {(origin: Origin) => string} keyOf
 */
function groupOrigins(origins, keyOf) {
    /** @type {Map<string, {key: string, value: number, members: Weighed[]}>} */
    const groups = new Map();
    for (const each of origins) {
        const key = keyOf(each.origin);
        const group = groups.get(key) ?? { key, value: 0, members: [] };
        group.value += each.value;
        group.members.push(each);
        if (key) groups.set(key, group);
    }
    return [...groups.values()].sort((a, b) => b.value - a.value).slice(0, MOST_CHOICES);
}

/**
 * An option for each name and, where several share it, one for each id under it.
 * @param {Weighed[]} origins
 * @param {number} whole
 * @param {(origin: Origin) => string} nameOf
 * @param {(origin: Origin) => number} idOf
 */
function namedOptions(origins, whole, nameOf, idOf) {
    /** @type {(text: string, key: string, value: number) => HTMLOptionElement} */
    const option = (text, key, value) =>
        new Option(`${clipText(text)} (${formatShare(value, whole)})`, key);
    const idText = (/** @type {Origin} */ origin) => String(idOf(origin) || '');
    return groupOrigins(origins, (origin) => nameOf(origin) || idText(origin)).flatMap((named) => {
        const ids = groupOrigins(named.members, idText);
        const each = ids.map(({ key, value }) => option(`\u2003${named.key} ${key}`, key, value));
        return [option(named.key, named.key, named.value), ...(ids.length > 1 ? each : [])];
    });
}

/** @param {Profile} profile */
function weighOrigins({ origins, samples }) {
    const weighed = origins.map((origin) => ({ origin, value: 0 }));
    for (let i = 0; i < samples.origin.length; i++)
        weighed[samples.origin[i]].value += samples.value[i];
    return weighed.filter(({ value }) => value > 0);
}

/**
 * Builds the menus that offer a choice. Returns the function that shows a state in them.
 * @param {Store} store
 */
export function setUpFilters(store) {
    const origins = weighOrigins(store.profile);
    const whole = store.profile.stacks.total[0];
    /** @type {((state: State) => void)[]} */
    const renderers = [];

    /**
     * @param {string} title
     * @param {HTMLOptionElement[]} options
     * @param {(state: State) => string} read
     * @param {(value: string) => Partial<State>} write
     */
    const addMenu = (title, options, read, write) => {
        const menu = document.createElement('select');
        menu.title = title;
        for (const option of [new Option(title, ''), ...options]) menu.add(option);
        menu.onchange = () => store.update(write(menu.value));
        byId('filters').append(menu);
        renderers.push((state) => {
            menu.value = read(state);
            menu.selectedIndex = Math.max(menu.selectedIndex, 0);
            menu.classList.toggle('active', menu.value !== '');
        });
    };

    const processes = namedOptions(
        origins,
        whole,
        (each) => each.program,
        (each) => each.pid,
    );
    if (processes.length > 1) {
        addMenu(
            'All processes',
            processes,
            (state) => state.process,
            (process) => ({ process }),
        );
    }
    const threads = namedOptions(
        origins,
        whole,
        (each) => each.thread,
        (each) => each.tid,
    );
    if (threads.length > Math.max(processes.length, 1)) {
        addMenu(
            'All threads',
            threads,
            (state) => state.thread,
            (thread) => ({ thread }),
        );
    }
    const keys = new Set(origins.flatMap(({ origin }) => [...origin.labels.keys()]));
    for (const key of [...keys].slice(0, MOST_LABEL_KEYS)) {
        const options = namedOptions(
            origins,
            whole,
            (each) => each.labels.get(key) ?? '',
            () => 0,
        );
        const ours = (/** @type {string} */ pair) => pair.startsWith(`${key}=`);
        addMenu(
            `Any ${key}`,
            options,
            (state) => state.label.find(ours)?.slice(key.length + 1) ?? '',
            (value) => {
                const others = store.state.label.filter((pair) => !ours(pair));
                return { label: value ? [...others, `${key}=${value}`] : others };
            },
        );
    }
    return (/** @type {State} */ state) => renderers.forEach((render) => render(state));
}
