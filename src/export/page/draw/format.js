// Numbers as text, in the profile's unit.

/** @import { Verdict } from '../decode/comparison.js' */
/** @import { Profile } from '../decode/profile.js' */
import { Unit } from '../decode/profile.js';

/**
 * Groups digits by hand: Intl takes tens of milliseconds to start.
 * @param {number} number
 */
export function formatCount(number) {
    if (Math.abs(number) < 1000) return String(Number(number.toFixed(2)));
    return number.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** @param {number} count */
export function formatMillions(count) {
    return count < 1e9 ? `${(count / 1e6).toFixed(1)} M` : `${(count / 1e9).toFixed(2)} G`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
    return `${formatCount(count)} ${noun}${count === 1 ? '' : noun.endsWith('s') ? 'es' : 's'}`;
}

/** @param {number} ns */
export function formatDuration(ns) {
    const size = Math.abs(ns);
    if (size === 0) return '0';
    if (size >= 999.5e9) return `${formatCount(Math.round(ns / 1e9))} s`;
    if (size >= 999.5e6) return `${(ns / 1e9).toPrecision(3)} s`;
    if (size >= 999.5e3) return `${(ns / 1e6).toPrecision(3)} ms`;
    return size >= 999.5 ? `${(ns / 1e3).toPrecision(3)} µs` : `${Math.round(ns)} ns`;
}

/**
 * A moment of the recording, with the digits that tell apart moments this far from each other.
 * @param {number} ns
 * @param {number} resolution
 */
export function formatMoment(ns, resolution) {
    const digits = Math.min(Math.max(Math.ceil(9 - Math.log10(resolution) - 1e-9), 0), 9);
    return `${(ns / 1e9).toFixed(digits)} s`;
}

/** @param {number} bytes */
function formatBytes(bytes) {
    const step = Math.min(Math.max(Math.floor(Math.log10(bytes / 0.9995) / 3), 0), 4);
    return step
        ? `${(bytes / 1000 ** step).toPrecision(3)} ${'kMGT'[step - 1]}B`
        : `${Math.round(bytes)} B`;
}

/**
 * @param {Profile} profile
 * @param {number} value
 */
export function formatValue(profile, value) {
    if (profile.unit === Unit.NANOSECONDS) return formatDuration(value);
    if (profile.unit === Unit.BYTES) return formatBytes(value);
    return formatCount(profile.unit === Unit.SAMPLES ? value / profile.interval : value);
}

/**
 * A value with its unit, also where that is a word.
 * @param {Profile} profile
 * @param {number} value
 */
export function formatAmount(profile, value) {
    const text = formatValue(profile, value);
    if (profile.unit === Unit.NANOSECONDS || profile.unit === Unit.BYTES) return text;
    return profile.unit === Unit.SAMPLES && text === '1'
        ? '1 sample'
        : `${text} ${profile.measure}`;
}

/**
 * Never rounds a part to all or to nothing.
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
    const percent = whole > 0 ? (100 * part) / whole : 0;
    if (percent === 0) return '0%';
    if (percent > 100 - 1e-9) return '100%';
    return percent < 0.05 ? '<0.1%' : `${Math.min(percent, 99.9).toFixed(1)}%`;
}

/**
 * @param {Profile} profile
 * @param {number} change
 */
export function formatChange(profile, change) {
    return (change > 0 ? '+' : change < 0 ? '−' : '') + formatValue(profile, Math.abs(change));
}

/**
 * @param {number} base
 * @param {number} head
 */
export function formatGrowth(base, head) {
    if (base === head) return '0%';
    if (base === 0) return 'new';
    if (head === 0) return 'gone';
    const percent = Math.abs((100 * (head - base)) / base).toFixed(1);
    return `${percent === '0.0' ? '' : head > base ? '+' : '−'}${percent}%`;
}

/**
 * @param {Profile} profile
 * @param {number} base
 * @param {number} head
 */
export function formatComparison(profile, base, head) {
    return `${formatValue(profile, base)} → ${formatAmount(profile, head)} (${formatGrowth(base, head)})`;
}

/**
 * @param {Profile} profile
 * @param {Verdict | undefined} verdict
 */
export function formatVerdict(profile, verdict) {
    if (!verdict?.finding) return '';
    const range = `${formatChange(profile, verdict.low)} to ${formatChange(profile, verdict.high)}`;
    return `${verdict.finding}${formatJoined(profile, verdict)}: ${range}`;
}

/**
 * The other functions whose time a verdict includes, after a space; or ''.
 * @param {Profile} profile
 * @param {Verdict} verdict
 */
export function formatJoined({ symbols }, { joined }) {
    const more = joined.length > 1 ? ` and ${joined.length - 1} more` : '';
    return joined.length ? ` with ${symbols.list[joined[0]].name.slice(0, 40)}${more}` : '';
}

/**
 * The case that a verdict is about, after a space; or '' if nothing else is shown.
 * @param {Verdict} verdict
 * @param {string | null} part
 */
export function formatWithin({ finding, within }, part) {
    return finding && within !== part ? ` in ${within.slice(0, 40)}` : '';
}

/**
 * Round moments for an axis, about a hundred pixels apart.
 * @param {number} from
 * @param {number} to
 * @param {number} width in pixels
 */
export function timeTicks(from, to, width) {
    const rough = Math.max(((to - from) * 90) / Math.max(width, 90), 1);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
    const first = Math.ceil(from / step);
    return Array.from({ length: Math.min(Math.ceil(to / step) - first, 200) }, (_, i) => ({
        x: (((first + i) * step - from) / (to - from)) * width,
        text: formatMoment((first + i) * step, step),
    }));
}
