// The profile as src/export/formats/html writes it, in columns.

import { Block } from './block.js';
import { readComparison } from './comparison.js';
import { NO_OWN_CODE, STATES, Symbols } from './symbols.js';

export const Unit = { NANOSECONDS: 0, EVENTS: 1, SAMPLES: 2, BYTES: 3 };

/**
 * @typedef {object} Origin
 * @property {string} program
 * @property {string} thread
 * @property {number} pid
 * @property {number} tid
 * @property {Map<string, string>} labels
 * @property {number} programSymbol or 0
 * @property {number} threadSymbol or 0
 * @property {number} state in STATES, or -1
 * @property {boolean} base whether it is on the base side of a comparison
 */

/** @typedef {Awaited<ReturnType<typeof loadProfile>>} Profile */

/** @param {Block} block */
function readSamples(block) {
    return block.table({
        stack: 'id delta',
        origin: 'id',
        time: 'wide delta',
        value: 'wide',
        count: 'wide',
    });
}

/** @param {Block} block */
function readTables(block) {
    return {
        strings: block.strings(),
        header: block.table({
            command: 'id',
            event: 'id',
            engine: 'id',
            unit: 'id',
            interval: 'wide',
            start: 'wide',
            duration: 'wide',
            step: 'wide',
        }),
        notes: block.table({ text: 'id' }),
        modules: block.table({ path: 'id', buildId: 'id' }),
        functions: block.table({
            name: 'id delta',
            fullName: 'id',
            file: 'id',
            module: 'id',
            kind: 'id',
            line: 'id',
            address: 'wide',
        }),
        frames: block.table({ fn: 'id delta', line: 'id', flags: 'id', address: 'wide delta' }),
        stacks: block.table({ caller: 'id delta', frame: 'id' }),
        labels: block.table({ rest: 'id', key: 'id', value: 'id' }),
        origins: block.table({
            program: 'id',
            thread: 'id',
            pid: 'id delta',
            tid: 'id delta',
            labels: 'id',
        }),
        samples: readSamples(block),
    };
}

/** @typedef {ReturnType<typeof readTables>} Tables */

/**
 * Lists the metrics, and puts the samples of the wanted one, or else the first, into the tables.
 * @param {Block} block
 * @param {Tables} tables
 * @param {{title: string, unit: number, rateIsThreads: boolean}[]} descriptions from the view
 * @param {string} wanted
 */
function readMetrics(block, tables, descriptions, wanted) {
    const rows = block.table({ event: 'id', unit: 'id', level: 'id', interval: 'wide' });
    const metrics = Array.from(rows.event, (event, i) => ({
        event: tables.strings[event],
        interval: rows.interval[i],
        isLevel: rows.level[i] > 0,
        measure: descriptions[i].title,
        unit: descriptions[i].unit,
        rateIsThreads: descriptions[i].rateIsThreads,
    }));
    const chosen = Math.max(
        metrics.findIndex(({ event }) => event === wanted),
        0,
    );
    for (let i = 0; i < chosen; i++) tables.samples = readSamples(block);
    return { metrics, ...metrics[chosen] };
}

/** @param {number} rgb */
function hexColor(rgb) {
    return `#${rgb.toString(16).padStart(6, '0')}`;
}

/**
 * By function: whose code it is, and what tells it from its namesakes. src/profile decides both.
 * @param {Block} block
 * @param {string[]} strings
 */
function readIdentities(block, strings) {
    const { owner, path, line } = block.table({ owner: 'id', path: 'id', line: 'id' });
    return { owner, path: Array.from(path, (id) => strings[id]), line };
}

/** @typedef {ReturnType<typeof readIdentities>} Identities */

/**
 * @param {Block} block
 * @param {string[]} strings
 * @param {string[]} profileStrings
 * @param {Int32Array} symbolOf by function
 */
function readView(block, strings, profileStrings, symbolOf) {
    const view = block.table({
        threads: 'id',
        lines: 'id',
        own: 'id',
        diff: 'id',
        headline: 'id',
        title: 'id',
    });
    const kinds = block.table({ name: 'id', color: 'id', interpreted: 'id' });
    const metrics = block.table({ title: 'id', unit: 'id', rateIsThreads: 'id' });
    const levels = block.table({
        time: 'wide delta',
        tracked: 'wide delta',
        resident: 'wide delta',
    });
    const stalls = block.table({
        time: 'wide delta',
        length: 'wide delta',
        count: 'wide delta',
        text: 'id',
    });
    const lines = block.table({ file: 'id', line: 'id delta', text: 'id delta' });

    /** @type {Map<string, string>} by "file id:line" */
    const source = new Map();
    lines.file.forEach((file, i) => source.set(`${file}:${lines.line[i]}`, strings[lines.text[i]]));

    return {
        showThreads: view.threads[0] > 0,
        showLines: view.lines[0] > 0,
        showOwn: view.own[0] > 0,
        diff: view.diff[0] > 0,
        headline: strings[view.headline[0]],
        title: strings[view.title[0]],
        /** By kind of function, from the table of languages. */
        kinds: Array.from(kinds.name, (name, i) => ({
            name: strings[name],
            color: hexColor(kinds.color[i]),
            interpretedColor: kinds.interpreted[i] ? hexColor(kinds.interpreted[i]) : '',
        })),
        metrics: Array.from(metrics.title, (title, i) => ({
            title: strings[title],
            unit: metrics.unit[i],
            rateIsThreads: metrics.rateIsThreads[i] > 0,
        })),
        /** The live heap and resident memory, in bytes: their highest from each time to the next. */
        levels,
        /** Of event loops, the longest first. All samples of one have the time of its start. */
        stalls: Array.from(stalls.time, (time, i) => ({
            time,
            length: stalls.length[i],
            count: stalls.count[i],
            text: strings[stalls.text[i]],
        })),
        source,
        ...readComparison(block, strings, profileStrings, symbolOf),
    };
}

/**
 * @param {Tables} tables
 * @param {Symbols} symbols
 * @param {boolean} diff
 * @returns {Origin[]}
 */
function readOrigins({ strings, origins, labels }, symbols, diff) {
    return Array.from(origins.pid, (pid, id) => {
        const pairs = new Map();
        for (let at = origins.labels[id]; at; at = labels.rest[at]) {
            pairs.set(strings[labels.key[at]], strings[labels.value[at]]);
        }
        const base = diff && pairs.get('side') === 'base';
        if (diff) pairs.delete('side');
        const tid = origins.tid[id];
        const program = strings[origins.program[id]];
        const thread = strings[origins.thread[id]] || (tid ? `thread ${tid}` : '');
        const programSymbol = program ? symbols.addProgram(program) : 0;
        const threadSymbol = thread ? symbols.addThread(thread) : 0;
        const state = STATES.findIndex(([name]) => name === pairs.get('thread_state'));
        return {
            program,
            thread,
            pid,
            tid,
            state,
            labels: pairs,
            programSymbol,
            threadSymbol,
            base,
        };
    });
}

/**
 * @param {Tables} tables
 * @param {Int32Array} symbolOf by function
 */
function readStacks({ stacks, frames, samples }, symbolOf) {
    const { caller, frame } = stacks;
    const symbol = new Int32Array(frame.length);
    const total = new Float64Array(frame.length);
    for (let i = 0; i < samples.stack.length; i++) total[samples.stack[i]] += samples.value[i];
    for (let id = frame.length - 1; id > 0; id--) {
        symbol[id] = symbolOf[frames.fn[frame[id]]];
        total[caller[id]] += total[id];
    }
    return { caller, frame, symbol, total };
}

/**
 * Numbers the distinct lines of source. Place 0 is that of a frame without one.
 * @param {Tables} tables
 */
function readPlaces({ frames, functions }) {
    const places = [{ file: 0, line: 0 }];
    /** @type {Map<string, number>} */
    const ids = new Map();
    const placeOf = frames.line.map((line, frame) => {
        if (!line) return 0;
        const file = functions.file[frames.fn[frame]];
        const id = ids.get(`${file}:${line}`) ?? places.push({ file, line }) - 1;
        ids.set(`${file}:${line}`, id);
        return id;
    });
    return { places, placeOf };
}

/** @param {string} metric its event, or nothing for the first */
export async function loadProfile(metric) {
    const blocks = await Promise.all([Block.open('wick-profile'), Block.open('wick-view')]);
    const tables = readTables(blocks[0]);
    const symbols = new Symbols();
    const viewStrings = blocks[1].strings();
    const symbolOf = symbols.addFunctions(tables, readIdentities(blocks[1], viewStrings));
    const view = readView(blocks[1], viewStrings, tables.strings, symbolOf);
    const measure = readMetrics(blocks[0], tables, view.metrics, metric);
    const { strings, header, functions, frames, samples } = tables;
    const step = header.step[0];
    const latest = samples.time.reduce((most, time) => Math.max(most, time), 0);
    const timed = header.duration[0] > 0 && !view.diff;
    const origins = readOrigins(tables, symbols, view.diff);
    return {
        ...view,
        command: strings[header.command[0]],
        ...measure,
        isOfStalls: ['stall', 'stalls'].includes(measure.event),
        engine: strings[header.engine[0]],
        start: header.start[0],
        /** In nanoseconds, or 0 if samples have no times. */
        duration: timed ? Math.max(header.duration[0], latest + step) : 0,
        step,
        hasLines: frames.line.some(Boolean),
        notes: Array.from(tables.notes.text, (text) => strings[text]),
        strings,
        symbols,
        symbolOf,
        noOwnCode: symbols.addMarker(NO_OWN_CODE),
        modules: tables.modules,
        functions,
        frames,
        stacks: readStacks(tables, symbolOf),
        ...readPlaces(tables),
        origins,
        hasStates: !view.diff && samples.origin.some((origin) => origins[origin].state >= 0),
        samples,
    };
}
