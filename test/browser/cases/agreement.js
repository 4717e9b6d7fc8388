// Random mixes of the page's controls, held against `wick report` on the same file.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { BUILD, Kind, makePage, MS } from '../pages.js';
import { hover, labels, open, pageTest, tableRows, textOf } from '../viewer.js';

const NAMES = ['alpha', 'beta', 'gamma', 'delta', 'omega', 'sigma'];
const ROUNDS = 10;

let seed = 1;
const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
const pick = (list) => list[below(list.length)];
const sometimes = (make) => (below(3) ? [] : [make()]);

// Whole milliseconds under a second in all, so that the page's three digits are exact.
const samples = Array.from({ length: 200 }, (_, i) => {
    const frame = (name) => ({
        name,
        kind: Kind.JAVA,
        file: 'A.java',
        line: 1 + below(3),
        flags: 2 * below(2),
    });
    const stack = ['main', ...Array.from({ length: 1 + below(7) }, () => pick(NAMES))].map(frame);
    const tid = 10 + below(4);
    const origin = { program: tid < 12 ? 'one' : 'two', pid: tid & ~1, tid, thread: `t${tid}` };
    return { stack, ms: 1 + below(4), at: 5 * i, ...origin, labels: { tenant: pick(['a', 'b']) } };
});
const path = makePage(samples, { ms: 1000 });

function report(options) {
    const command = [join(BUILD, 'bin/wick'), ['report', path, '--format', 'json', ...options]];
    const { stdout, stderr } = spawnSync(...command, { encoding: 'utf8', timeout: 60000 });
    assert.ok(stdout || /no samples match/.test(stderr), stderr);
    return stdout ? JSON.parse(stdout) : { total: 0, functions: [] };
}

function randomFilters() {
    const [focused, hidden, excluded] = NAMES.map((name) => [below(1000), name])
        .sort((a, b) => a[0] - b[0])
        .map(([, name]) => name);
    return [
        ...sometimes(() => ['process', pick(['one', 'two', '10'])]),
        ...sometimes(() => ['thread', pick(['t10', 't12', '11'])]),
        ...sometimes(() => ['label', 'tenant=a']),
        ...sometimes(() => ['focus', focused]),
        ...sometimes(() => ['hide', hidden]),
        ...sometimes(() => ['exclude', excluded]),
        ...sometimes(() => [
            ['from', below(400) * MS],
            ['to', (500 + below(400)) * MS],
        ]).flat(),
    ];
}

const milliseconds = (text) => parseFloat(text) || 0;

async function checkTooltips(functions) {
    const firstRow = (await labels()).filter(({ y }) => y > 20 && y < 40);
    for (const { text } of firstRow.filter((label) => functions.has(label.text))) {
        const [, ...figures] = /Self ([\d.]+) ms.*all calls ([\d.]+) ms/.exec(await hover(text));
        assert.deepEqual(figures.map(Number), functions.get(text));
    }
}

async function checkMix(filters, view) {
    const search = pick(NAMES);
    const shape = [
        ['view', view],
        ...['fold', 'threads', 'lines'].map((name) => [
            name,
            view === 'inverted' && name === 'lines' ? 0 : below(2),
        ]),
    ];
    const page = await open(path, `#${new URLSearchParams([...filters, ...shape])}`);
    const { total, functions: rows } = report(
        filters.flatMap(([name, value]) => [
            `--${name}`,
            typeof value === 'number' ? `${value}ns` : value,
        ]),
    );
    const functions = new Map(rows.map((row) => [row.name, [row.self / MS, row.total / MS]]));

    const table = (await tableRows()).map((row) => row.split('|'));
    assert.deepEqual(
        new Map(table.map(([name, ...cells]) => [name, cells.map(milliseconds)])),
        functions,
    );
    if (!total) return;
    const share = (ms) => (ms * MS === total ? '100%' : `${((100 * ms * MS) / total).toFixed(1)}%`);
    for (const [name, , cell] of table)
        assert.ok(cell.endsWith(` ${share(functions.get(name)[1])}`), cell);
    const legend = (await textOf('#legend')).match(/[\d.]+(?=%)/g).map(Number);
    assert.ok(Math.abs(legend.reduce((a, b) => a + b) - 100) < 0.2);
    for (const row of await tableRows('#lines'))
        assert.ok(milliseconds(row.split('|')[1]) <= functions.get(table[0][0])[1]);
    if (view === 'inverted') await checkTooltips(functions);

    await page.fill('#search', search);
    const matched = functions.has(search)
        ? `${share(functions.get(search)[1])} matched`
        : 'No match';
    assert.ok((await textOf('#matched')).startsWith(matched));
}

for (const view of ['flame', 'inverted', 'chart']) {
    pageTest(`every figure is wick report's, whatever the controls say: ${view}`, async () => {
        for (let round = 0; round < ROUNDS; round++) {
            const filters = randomFilters();
            await checkMix(filters, view).catch((error) => {
                throw new Error(`with ${JSON.stringify(filters)}`, { cause: error });
            });
        }
    });
}
