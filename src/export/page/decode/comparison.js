// What a comparison found, as src/export/formats/html writes it.

/** @import { Block } from './block.js' */

/** By enum trend: what every format calls it, and which way it goes if that is beyond noise. */
const TRENDS = /** @type {const} */ ([
    ['regressed', 'grew'],
    ['unclear', ''],
    ['grew', 'grew'],
    ['shrank', 'shrank'],
    ['in noise', ''],
    ['', ''],
]);

/**
 * On a function's own time.
 * @typedef {object} Verdict
 * @property {string} finding or '' if the noise is unknown
 * @property {'' | 'grew' | 'shrank'} trend
 * @property {number} base
 * @property {number} change
 * @property {number} low
 * @property {number} high
 * @property {string} within the harness's case that it is about, or '' for the whole run
 * @property {number[]} joined the symbols whose time is part of it, since time moved between them
 */

/** @param {string} finding */
export function trendOfFinding(finding) {
    return TRENDS.find(([word]) => word === finding)?.[1] ?? '';
}

/**
 * @param {Block} block
 * @param {Int32Array} symbolOf by function
 */
function readMoves(block, symbolOf) {
    const rows = block.table({ fn: 'id', leader: 'id' });
    /** @type {Map<number, number>} by symbol: the one whose verdict includes it */
    const leaders = new Map();
    /** @type {Map<number, number[]>} the reverse */
    const members = new Map();
    rows.fn.forEach((fn, i) => {
        const [symbol, leader] = [symbolOf[fn], symbolOf[rows.leader[i]]];
        if (symbol === leader || leaders.has(symbol)) return;
        leaders.set(symbol, leader);
        if (!members.get(leader)?.push(symbol)) members.set(leader, [symbol]);
    });
    return { leaders, members };
}

/**
 * @param {Block} block
 * @param {string[]} profileStrings
 * @param {Int32Array} symbolOf by function
 * @param {Map<number, number[]>} members
 */
function readVerdicts(block, profileStrings, symbolOf, members) {
    const rows = block.table({
        fn: 'id',
        trend: 'id',
        base: 'wide',
        change: 'wide',
        low: 'wide',
        high: 'wide',
        within: 'id',
    });
    /** @type {Map<string, Map<number, Verdict>>} by case, and then by symbol */
    const verdicts = new Map();
    rows.fn.forEach((fn, i) => {
        const [word, trend] = TRENDS[rows.trend[i]];
        const [base, change, low, high] = [rows.base[i], rows.change[i], rows.low[i], rows.high[i]];
        const [symbol, within] = [symbolOf[fn], profileStrings[rows.within[i]]];
        // The interval asks for less proof than a verdict does.
        const isLikely = word === 'in noise' && (low > 0 || high < 0);
        const finding = isLikely ? `likely ${low > 0 ? 'grew' : 'shrank'}` : word;
        const joined = members.get(symbol) ?? [];
        const bySymbol = verdicts.get(within) ?? new Map();
        verdicts.set(within, bySymbol);
        if (!bySymbol.get(symbol)?.trend)
            bySymbol.set(symbol, { finding, trend, base, change, low, high, within, joined });
    });
    return verdicts;
}

/**
 * The rows above the graph: a harness's cases, which alone have a headline, and whole runs' figures.
 * @param {Block} block
 * @param {string[]} strings
 */
function readFigures(block, strings) {
    const rows = block.table({
        name: 'id',
        base: 'id',
        head: 'id',
        change: 'id',
        interval: 'id',
        finding: 'id',
        remark: 'id',
        headline: 'id',
    });
    return Array.from(rows.name, (name, i) => ({
        name: strings[name],
        base: strings[rows.base[i]],
        head: strings[rows.head[i]],
        change: strings[rows.change[i]],
        interval: strings[rows.interval[i]],
        finding: strings[rows.finding[i]],
        remark: strings[rows.remark[i]],
        headline: strings[rows.headline[i]],
    }));
}

/**
 * @param {Block} block
 * @param {string[]} strings the block's own
 * @param {string[]} profileStrings
 * @param {Int32Array} symbolOf by function
 */
export function readComparison(block, strings, profileStrings, symbolOf) {
    const { leaders, members } = readMoves(block, symbolOf);
    const verdicts = readVerdicts(block, profileStrings, symbolOf, members);
    return { leaders, verdicts, figures: readFigures(block, strings) };
}
