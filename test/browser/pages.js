// Makes pages of known profiles, through make_page.c.

import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const BUILD =
    process.env.WICK_BUILD ?? fileURLToPath(new URL('../../build', import.meta.url));
export const MS = 1e6;
export const Kind = {
    NATIVE: 0,
    KERNEL: 1,
    JIT: 2,
    JAVA: 3,
    RUBY: 4,
    GC: 5,
    MARKER: 6,
    PYTHON: 7,
    JAVASCRIPT: 8,
    COMPILER: 9,
};

export const scratch = mkdtempSync(join(tmpdir(), 'wick-page-'));
process.on('exit', () => rmSync(scratch, { recursive: true }));
let pageCount = 0;

function frameLine(frame) {
    const { name, kind, library, file, line, flags } = frame.name ? frame : { name: frame };
    return ['frame', name, kind ?? (name[0] === '[' ? Kind.MARKER : 0), library, file, line, flags];
}

// A stack is "a;b;c" or an array of names and frames. Values and times are in milliseconds.
function sampleLines({
    stack,
    ms,
    at = 0,
    program,
    thread,
    pid,
    tid,
    labels = {},
    verdict,
    moved,
}) {
    return [
        ['origin', program, thread, pid, tid, ...Object.entries(labels).flat()],
        ...(Array.isArray(stack) ? stack : stack.split(';')).map(frameLine),
        ['sample', Math.round(at * MS), Math.round(ms * MS)],
        ...(verdict ? [['verdict', verdict.trend, ...verdict.ms.map((each) => each * MS)]] : []),
        ...(moved ? [['move']] : []),
    ];
}

// Text is written as Latin-1, so that a test can give bytes that are not UTF-8.
export function makePage(samples, settings = {}) {
    const { command = 'app --fast', event = 'cpu', engine = 'timer', unit = 0 } = settings;
    const { ms = 0, notes = [], threads, lines, source, headline, figures = [] } = settings;
    const switches = [threads, lines, source].map((on) => (on ? 1 : 0));
    const description = [
        ['header', command, event, engine, unit, ms * MS, ...switches, headline],
        ...notes.map((note) => ['note', note]),
        ...figures.map((figure) => ['figure', ...figure]),
        ...samples.flatMap(sampleLines),
    ];
    const input = Buffer.from(description.map((line) => `${line.join('\t')}\n`).join(''), 'latin1');
    const path = join(scratch, `${++pageCount}.html`);
    const options = { input, timeout: 60000, maxBuffer: 1 << 28 };
    writeFileSync(path, execFileSync(join(BUILD, 'test/make_page'), options));
    return path;
}
