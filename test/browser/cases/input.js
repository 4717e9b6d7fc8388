import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BUILD, makePage, scratch } from '../pages.js';
import { graphRows, hover, open, pageTest, press, tableRows, textOf } from '../viewer.js';

const simple = makePage([{ stack: 'main;work', ms: 5 }]);

function saveAs(name, text) {
    writeFileSync(join(scratch, name), text);
    return join(scratch, name);
}

function report(...options) {
    return execFileSync(join(BUILD, 'bin/wick'), ['report', ...options], {
        encoding: 'utf8',
        stdio: 'pipe',
        timeout: 60000,
    });
}

pageTest('names stay text wherever they appear', async () => {
    const text = '</script><img src=x>&amp;"<!--';
    const origin = { program: text, thread: text, labels: { [text]: text } };
    const stack = [
        { name: text, library: text, file: text, line: 1 },
        'a;b',
        'bad\xff\xfe',
        '__proto__',
    ];
    const page = await open(
        makePage([{ ...origin, stack, ms: 1 }], { command: text, notes: [text] }),
    );
    assert.deepEqual(await graphRows(), ['all', text, text, 'a;b', 'bad\ufffd\ufffd', '__proto__']);
    assert.ok((await hover(text)).startsWith(text));
    assert.equal(await textOf('h1'), text);
    assert.equal(await textOf('#notes'), text);
    await page.fill('#search', text);
    await press('Enter');
    assert.equal(await textOf('#details h2'), text);
    assert.equal(await page.$('img'), null);
});

pageTest('the policy allows no request', async () => {
    const page = await open(simple);
    const policy = await page.getAttribute('meta[http-equiv=Content-Security-Policy]', 'content');
    assert.match(policy, /^default-src 'none'/);
    assert.doesNotMatch(policy, /http|\*|'self'/);
});

pageTest('amounts are named for their unit and event', async () => {
    const facts = async (settings, ms = 1500) => {
        await open(makePage([{ stack: 'main', ms }], settings));
        return textOf('#facts');
    };
    assert.match(await facts({ event: 'wall' }), /^1\.50 s wall time/);
    assert.match(
        await facts({ event: 'page-faults', unit: 1 }, 1e10),
        /^10,000,000,000,000,000 page-faults/,
    );
    assert.equal(await facts({ event: '', engine: '', unit: 2 }), '1,500 samples');
});

pageTest('an empty profile says so', async () => {
    await open(makePage([], { notes: ['It ended at once.'] }));
    assert.match(await textOf('body'), /It ended at once\. This profile is empty/);
});

pageTest('a page opens after it is saved with a BOM and CRLF', async () => {
    await open(
        saveAs('crlf.html', `\ufeff${readFileSync(simple, 'utf8').replaceAll('\n', '\r\n')}`),
    );
    assert.deepEqual(await graphRows(), ['all', 'main', 'work']);
});

pageTest('a page that the browser saved still opens and reads back', async () => {
    const path = makePage([
        { program: 'a', stack: 'main', ms: 5 },
        { program: 'b', stack: 'main', ms: 3 },
    ]);
    const page = await open(path);
    const before = [await textOf('main'), await graphRows()];
    const saved = saveAs('saved.html', await page.content());
    await open(saved);
    assert.deepEqual([await textOf('main'), await graphRows()], before);
    assert.equal(report(saved), report(path));
});

pageTest('a damaged or cut page says so', async () => {
    const text = readFileSync(simple, 'utf8');
    await open(saveAs('damaged.html', text.replace(/(data-size="\d+">\n.{20}).{4}/, '$1')));
    assert.match(await textOf('#message'), /may be damaged/);
    const page = await open(simple);
    await page.goto(`file://${saveAs('cut.html', text.slice(0, text.indexOf('data-size') + 40))}`);
    await page.waitForSelector('text=the file is truncated');
});

pageTest('collapsed stacks with 20,000 leaves become a page through wick report', async () => {
    const lines = Array.from({ length: 20000 }, (_, i) => `main;group${i % 4};leaf${i} 1\n`);
    const path = join(scratch, 'wide.html');
    report('-o', path, saveAs('wide.folded', lines.join('')));
    const page = await open(path);
    assert.equal((await graphRows())[3], Array(4).fill('5,000 narrow frames').join(' '));
    await page.fill('#search', 'leaf19999');
    await press('Enter');
    assert.deepEqual(await graphRows(), ['all', 'main', 'group3', 'leaf19999']);
    assert.deepEqual(await tableRows(), ['leaf19999|1 <0.1%|1 <0.1%']);
});

pageTest('a menu switches between the metrics of one profile', async () => {
    const path = join(scratch, 'metrics.html');
    report('-o', path, new URL('../../stored/version2.pb.gz', import.meta.url).pathname);
    const page = await open(path);
    assert.match(await textOf('#facts'), /^1.00 s CPU time/);
    const height = () => page.$eval('#graph', (graph) => graph.clientHeight);
    await page.press('#splitter', 'ArrowDown');
    const dragged = await height();
    await page.focus('#metric');
    await page.selectOption('#metric', 'page-faults');
    await page.waitForSelector('body:not([aria-busy])');
    assert.match(await textOf('#facts'), /^800,000,000 page-faults/);
    assert.equal((await graphRows())[1], 'shop');
    assert.deepEqual(
        [await page.evaluate('document.activeElement.id'), await height()],
        ['metric', dragged],
    );
    await page.evaluate('history.back()'); // in Firefox, goBack waits for a load that never comes
    await page.waitForSelector('#facts >> text=CPU time');
});
