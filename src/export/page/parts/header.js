// What was recorded, and how much of it the profile saw.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Scene } from '../scene.js' */
import { Unit } from '../decode/profile.js';
import { MARKERS } from '../decode/symbols.js';
import { clipText } from '../draw/describe.js';
import { byId, element } from '../draw/dom.js';
import {
    formatCount,
    formatDuration,
    formatGrowth,
    formatShare,
    formatValue,
} from '../draw/format.js';
import { coverage } from '../model/statistics.js';

/** A smaller share of sampled time or of complete stacks is drawn as a warning. */
const LOW_COVERAGE = 0.9;

/**
 * @param {string} figure
 * @param {string} text
 * @param {Partial<HTMLLIElement>} properties
 */
function fact(figure, text, properties = {}) {
    return element('li', properties, element('b', {}, figure), ` ${text}`);
}

/**
 * @param {number} part
 * @param {number} whole
 * @param {string} text
 * @param {string} title
 */
function shareFact(part, whole, text, title) {
    return fact(formatShare(part, whole), text, {
        title,
        className: part < LOW_COVERAGE * whole ? 'low' : '',
    });
}

/** @param {Profile} profile */
function recordingText({ engine, start }) {
    const date = new Date(start / 1e6).toISOString().slice(0, 16).replace('T', ' ');
    const parts = [engine, start && `${date} UTC`];
    return parts.filter(Boolean).join(' · ');
}

/** @param {Profile} profile */
function headerFacts(profile) {
    const { total, base, sampled, complete, captures } = coverage(profile);
    const measure = profile.measure;
    const facts = profile.diff
        ? [
              fact(formatValue(profile, base), `${measure} in base`),
              fact(formatValue(profile, total - base), 'in head'),
              fact(formatGrowth(base, total - base), 'change'),
          ]
        : [fact(formatValue(profile, total), measure)];

    // Another tool's file with no markers does not say what it missed.
    if (total && (profile.engine || complete < total)) {
        facts.push(
            profile.isLevel && profile.unit === Unit.BYTES
                ? shareFact(sampled, total, 'explained', 'The rest is drawn as [untracked].')
                : shareFact(
                      sampled,
                      total,
                      'sampled',
                      'The rest is drawn as [unsampled] or [lost].',
                  ),
        );
        if (sampled) {
            facts.push(
                shareFact(
                    complete,
                    sampled,
                    'complete stacks',
                    'The rest is drawn under [truncated].',
                ),
            );
        }
    }
    if (profile.diff) return facts;
    if (profile.duration) facts.push(fact(formatDuration(profile.duration), 'elapsed'));
    if (captures && profile.unit !== Unit.SAMPLES) {
        facts.push(fact(formatCount(captures), captures === 1 ? 'sample' : 'samples'));
    }
    return [...facts, element('li', { className: 'recording' }, recordingText(profile))];
}

/** @param {Profile} profile */
export function renderHeader(profile) {
    const title = profile.command || profile.title || (profile.diff ? 'Comparison' : 'Profile');
    document.title = `${title.slice(0, 200)} – wick`;
    Object.assign(byId('command'), { textContent: title, title });
    /** @type {HTMLSelectElement} */ (byId('metric')).value = profile.event;
    byId('facts').replaceChildren(...headerFacts(profile));
    byId('notes').replaceChildren(
        ...profile.notes.slice(0, 1000).map((note) => element('li', {}, note)),
    );
    byId('notes').hidden = !profile.notes.length;
    byId('markers').replaceChildren(
        ...[...MARKERS].flatMap(([name, text]) => [
            element('dt', {}, name),
            element('dd', {}, text),
        ]),
    );
}

/** @param {Scene} scene */
export function renderHeadline({ profile, part }) {
    const narrowed =
        'No verdict on this part: the page has only those on whole runs. To judge it, give its filters to wick diff.';
    const ofCase = profile.figures.find(({ name, headline }) => headline && name === part);
    const textContent = part === '' ? profile.headline : (ofCase?.headline ?? narrowed);
    Object.assign(byId('headline'), { textContent, hidden: !profile.headline });
}

/** @param {string[]} lacking */
export function renderLacking(lacking) {
    const list = clipText(lacking.join(' and '));
    Object.assign(byId('lacking'), {
        textContent: `The address asks for ${list}, which this profile does not have.`,
        hidden: !lacking.length,
    });
}

/**
 * @param {Profile} profile
 * @param {(event: string) => void} choose
 */
export function setUpMetrics({ metrics }, choose) {
    const menu = /** @type {HTMLSelectElement} */ (byId('metric'));
    menu.hidden = metrics.length < 2;
    menu.replaceChildren(
        ...metrics.map((metric) => element('option', { value: metric.event }, metric.measure)),
    );
    menu.onchange = () => choose(menu.value);
}
