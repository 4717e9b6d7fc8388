// Whose code a function is, what it is called, and what colour it has.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BUILD, Kind, makePage, MS, scratch } from '../pages.js';
import { click, graphRows, label, open, pageTest, press, tableRows, textOf } from '../viewer.js';

const python = (name, file) => ({ name, kind: Kind.PYTHON, file, library: file });
const serve = python('serve', '/venv/site-packages/web/app.py');
const [orders, users] = ['orders', 'users'].map((part) =>
    python('index', `/site/${part}/views.py`),
);
const loads = python('loads', '/usr/lib/python3/json.py');
const copy = { name: 'memcpy', library: '/usr/lib/libc.so.6' };
const site = makePage(
    [
        { stack: [serve, orders, loads, copy], ms: 450 },
        { stack: [serve, orders], ms: 50 },
        { stack: [serve, users], ms: 300 },
        { stack: [serve, copy], ms: 150 },
        { stack: '[unsampled]', ms: 50 },
    ].map((sample) => ({ ...sample, program: 'indexer' })),
);

pageTest('own code takes the time of its libraries, as in wick report', async () => {
    await open(site);
    await press('o');
    const rows = await tableRows();
    assert.deepEqual(rows, [
        'index (orders/views.py)|90.0% loads (json.py)|500 ms 50.0%|500 ms 50.0%',
        'index (users/views.py)|100% itself|300 ms 30.0%|300 ms 30.0%',
        '[no own code]|100% serve (app.py)|150 ms 15.0%|150 ms 15.0%',
        '[unsampled]||50.0 ms 5.0%|50.0 ms 5.0%',
    ]);
    assert.match(await textOf('#legend'), /Python 80\.0% \[no own code\] 15\.0%/);
    const options = ['report', site, '--own', '--format', 'json'];
    const { functions } = JSON.parse(
        execFileSync(join(BUILD, 'bin/wick'), options, { timeout: 60000 }),
    );
    assert.deepEqual(
        rows
            .map((row) => row.split('|'))
            .map(([name, callee, self]) => [name, callee.replace(/^\S+ /, ''), parseInt(self)]),
        functions.map(({ name, mostly_in = '', self }) => [name, mostly_in, self / MS]),
    );
    await click('index (users/views.py)');
    await press('o');
    assert.deepEqual(await graphRows(), ['all', 'indexer', 'serve', 'index (users/views.py)']);
});

pageTest('a button corrects what is own code', async () => {
    const page = await open(site, '#selected=app.py!serve');
    await page.click('#details >> text="Mine"');
    assert.equal(await textOf('#chips'), 'Own code: app.py');
    assert.equal((await tableRows())[2], 'serve|100% memcpy (libc.so.6)|150 ms 15.0%|950 ms 95.0%');
    await page.click('#functions td[title="index (orders/views.py)"]');
    assert.match(await textOf('#details h2'), /^index/);
    await page.click('#details >> text="Not mine"');
    assert.match((await tableRows())[0], /^serve\|76\.9% index \(views\.py\)\|650 ms/);
});

pageTest('without source files, the button takes one package of an executable', async () => {
    const stack = ['main.work', 'github.com/x/yaml.Parse'].map((name) => ({
        name,
        library: '/app',
    }));
    const page = await open(
        makePage([{ stack, ms: 100 }]),
        '#selected=app!github.com/x/yaml.Parse',
    );
    await page.click('#details >> text="Not mine"');
    assert.match((await tableRows())[0], /^main\.work.*100% github\.com\/x\/yaml\.Parse/);
});

pageTest('search finds files, folders and libraries, but no program', async () => {
    const page = await open(site);
    for (const [text, found] of [
        ['index', '80.0%'],
        ['indexer', 'No'],
        ['index (users/views.py)', '30.0%'],
        ['orders/views.py', '50.0%'],
        ['libc.so.6', '60.0%'],
        ['users', '30.0%'],
    ]) {
        await page.fill('#search', text);
        assert.equal((await textOf('#matched')).split(' ')[0], found, text);
    }
});

pageTest('a function that both a collector and a compiler call is native', async () => {
    const under = (kind, ms) => ({ stack: [{ ...copy, kind }], ms });
    await open(makePage([under(Kind.COMPILER, 10), under(Kind.GC, 90)]), '#color=kind');
    assert.match(await textOf('#details'), /Native · libc\.so\.6/);
    assert.match(await textOf('#legend'), /Garbage collection 90\.0% Compiler 10\.0%/);
});

/** A colour in CIELAB, where a distance of 2 is just noticeable. */
function lab(hex) {
    const [r, g, b] = [1, 3, 5]
        .map((at) => parseInt(hex.slice(at, at + 2), 16) / 255)
        .map((channel) => ((channel + 0.055) / 1.055) ** 2.4);
    const [x, y, z] = [
        0.434 * r + 0.376 * g + 0.19 * b,
        0.213 * r + 0.715 * g + 0.072 * b,
        0.018 * r + 0.109 * g + 0.873 * b,
    ].map(Math.cbrt);
    return [116 * y - 16, 500 * (x - y), 200 * (y - z)];
}

pageTest('no two kinds of code, and no two states, have nearly one colour', async () => {
    const kinds = Object.entries(Kind).filter(([name]) => name !== 'MARKER');
    const states = 'running queued disk socket lock condition timer child other'.split(' ');
    for (const samples of [
        kinds.map(([name, kind]) => ({ stack: [{ name, kind }], ms: 1 })),
        states.map((name) => ({ stack: [{ name }], ms: 1, labels: { thread_state: name } })),
    ]) {
        await open(makePage(samples));
        const seen = [];
        for (const { name } of samples.map(({ stack }) => stack[0])) {
            const color = lab((await label(name)).fill);
            for (const [other, known] of seen) {
                const distance = Math.hypot(...color.map((value, i) => value - known[i]));
                assert.ok(distance > 15, `${name} and ${other} are ${distance} apart`);
            }
            seen.push([name, color]);
        }
    }
});

pageTest("on a small laptop, the hottest line is in view under the source's headings", async () => {
    const file = join(scratch, 'wide.c');
    writeFileSync(file, `${'x'.repeat(60)}\n`.repeat(60));
    const deep = Array.from({ length: 30 }, (_, i) => `caller${i}`);
    const samples = [5, 12, 19, 40].map((line) => ({
        stack: [...deep, { name: 'work', file, line }],
        ms: line,
    }));
    const page = await open(makePage(samples, { source: true, ms: 100 }), '#shorten=0');
    await page.setViewportSize({ width: 1366, height: 657 });
    await page.reload();
    await page.waitForSelector('#source');
    assert.equal(await textOf('#source thead'), 'Line wide.c Self Total');
    const { y, height } = await page.locator('#source .hottest').boundingBox();
    const listing = await page.locator('#source').boundingBox();
    assert.ok(y > listing.y && y + height < Math.min(listing.y + listing.height, 657));
    assert.ok(height < 25, 'sixty characters fit on a line');
});
