// The menus of processes, threads and labels.

/** @import { Origin, Profile } from '../decode/profile.js' */
/** @import { State, Store } from '../model/state.js' */
import { clipText } from '../draw/describe.js';
import { byId } from '../draw/dom.js';
import { formatCount, formatShare } from '../draw/format.js';
import { memo } from '../memo.js';
import { isChosen } from '../model/samples.js';

const MOST_CHOICES = 300;
const MOST_LABEL_KEYS = 8;

/** @typedef {{origin: Origin, value: number}} Weighed */

/**
 * @typedef {object} Menu
 * @property {string} title also its first option, which filters nothing
 * @property {(process: string) => HTMLOptionElement[]} options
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
    return [...groups.values()].sort((a, b) => b.value - a.value);
}

/**
 * An option for each name and, where several share it, one for each id under it.
 * @param {Weighed[]} origins
 * @param {number} whole
 * @param {(origin: Origin) => string} nameOf
 * @param {(origin: Origin) => number} idOf
 */
function namedOptions(origins, whole, nameOf, idOf = () => 0) {
    const idText = (/** @type {Origin} */ origin) => String(idOf(origin) || '');
    const choices = groupOrigins(origins, (origin) => nameOf(origin) || idText(origin)).flatMap(
        ({ key, value, members }) => {
            const ids = groupOrigins(members, idText);
            const only = ids.length === 1 && ids[0].key !== key ? ` ${ids[0].key}` : '';
            const each = ids.map((id) => ({
                text: `\u2003${key} ${id.key}`,
                key: `${key} ${id.key}`,
                value: id.value,
                rank: 1,
            }));
            return [{ text: key + only, key, value, rank: 0 }, ...(ids.length > 1 ? each : [])];
        },
    );
    const kept = new Set(
        [...choices].sort((a, b) => b.value - a.value || a.rank - b.rank).slice(0, MOST_CHOICES),
    );
    const options = choices
        .filter((choice) => kept.has(choice))
        .map(
            ({ text, key, value }) =>
                new Option(`${clipText(text)} (${formatShare(value, whole)})`, key),
        );
    const rest = new Option(`and ${formatCount(choices.length - kept.size)} smaller ones`);
    return kept.size < choices.length
        ? [...options, Object.assign(rest, { disabled: true })]
        : options;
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
    /** @type {Menu[]} */
    const menus = [
        {
            title: 'All processes',
            options: () =>
                namedOptions(
                    origins,
                    whole,
                    ({ program }) => program,
                    ({ pid }) => pid,
                ),
            read: (state) => state.process,
            write: (process) => ({ process, thread: '' }),
        },
        {
            title: 'All threads',
            options: (process) =>
                namedOptions(
                    origins.filter(({ origin }) => isChosen(process, origin.program, origin.pid)),
                    whole,
                    ({ thread }) => thread,
                    ({ tid }) => tid,
                ),
            read: (state) => state.thread,
            write: (thread) => ({ thread }),
        },
    ];
    return menus.filter(({ options }) => options('').length > 1);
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
            options: () => namedOptions(origins, whole, (each) => each.labels.get(key) ?? ''),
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
        const optionsMemo = memo();
        select.onchange = () => store.update(write(select.value, store.state));
        byId('filters').append(select);
        return (/** @type {State} */ state) => {
            optionsMemo([state.process], () =>
                select.replaceChildren(new Option(title, ''), ...options(state.process)),
            );
            const value = read(state);
            select.value = value;
            if (select.selectedIndex < 0)
                select.append(new Option(clipText(value), value, false, true));
            select.classList.toggle('active', select.value !== '');
        };
    });
    return (/** @type {State} */ state) => renderers.forEach((render) => render(state));
}
