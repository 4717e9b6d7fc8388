// The menus of processes, threads and labels.

/** @import { Origin, Profile } from '../decode/profile.js' */
/** @import { State, Store } from '../model/state.js' */
import { clipText } from '../draw/describe.js';
import { byId } from '../draw/dom.js';
import { formatShare } from '../draw/format.js';

const MOST_CHOICES = 300;
const MOST_LABEL_KEYS = 8;

/** @typedef {{origin: Origin, value: number}} Weighed */

/**
 * @typedef {object} Menu
 * @property {string} title also its first option, which filters nothing
 * @property {HTMLOptionElement[]} options
 * @property {(state: State) => string} read
 * @property {(value: string, state: State) => Partial<State>} write
 */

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
function namedOptions(origins, whole, nameOf, idOf = () => 0) {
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
 * @param {Weighed[]} origins
 * @param {number} whole
 * @returns {Menu[]}
 */
function taskMenus(origins, whole) {
    /** @type {(title: string, field: 'process' | 'thread', name: 'program' | 'thread', id: 'pid' | 'tid') => Menu} */
    const menu = (title, field, name, id) => ({
        title,
        options: namedOptions(
            origins,
            whole,
            (each) => each[name],
            (each) => each[id],
        ),
        read: (state) => state[field],
        write: (value) => ({ [field]: value }),
    });
    const processes = menu('All processes', 'process', 'program', 'pid');
    const threads = menu('All threads', 'thread', 'thread', 'tid');
    const menus = processes.options.length > 1 ? [processes] : [];
    if (threads.options.length > Math.max(processes.options.length, 1)) menus.push(threads);
    return menus;
}

/**
 * @param {Weighed[]} origins
 * @param {number} whole
 * @returns {Menu[]}
 */
function labelMenus(origins, whole) {
    const keys = new Set(origins.flatMap(({ origin }) => [...origin.labels.keys()]));
    return [...keys].slice(0, MOST_LABEL_KEYS).map((key) => {
        const ours = (/** @type {string} */ pair) => pair.startsWith(`${key}=`);
        return {
            title: `Any ${key}`,
            options: namedOptions(origins, whole, (each) => each.labels.get(key) ?? ''),
            read: (state) => state.label.find(ours)?.slice(key.length + 1) ?? '',
            write: (value, state) => {
                const others = state.label.filter((pair) => !ours(pair));
                return { label: value ? [...others, `${key}=${value}`] : others };
            },
        };
    });
}

/**
 * Builds the menus that offer a choice. Returns the function that shows a state in them.
 * @param {Store} store
 */
export function setUpFilters(store) {
    const origins = weighOrigins(store.profile);
    const whole = store.profile.stacks.total[0];
    const menus = [...taskMenus(origins, whole), ...labelMenus(origins, whole)];
    const renderers = menus.map(({ title, options, read, write }) => {
        const select = document.createElement('select');
        select.title = title;
        for (const option of [new Option(title, ''), ...options]) select.add(option);
        select.onchange = () => store.update(write(select.value, store.state));
        byId('filters').append(select);
        return (/** @type {State} */ state) => {
            select.value = read(state);
            select.selectedIndex = Math.max(select.selectedIndex, 0);
            select.classList.toggle('active', select.value !== '');
        };
    });
    return (/** @type {State} */ state) => renderers.forEach((render) => render(state));
}
