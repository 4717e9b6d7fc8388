import assert from 'node:assert/strict';
import { Kind, makePage } from '../pages.js';
import {
    click,
    graphRows,
    hover,
    label,
    labels,
    open,
    pageTest,
    press,
    textOf,
} from '../viewer.js';

const shallow = makePage(
    [
        { program: 'app', stack: 'main;parse;copy', ms: 100 },
        { program: 'app', stack: 'main;parse;lex', ms: 200 },
        { program: 'app', stack: 'main;render;copy', ms: 400 },
        { program: 'app', stack: 'main;render', ms: 100 },
        { program: 'app', stack: '[truncated];lex', ms: 100 },
        { program: 'app', stack: '[unsampled]', ms: 100 },
    ],
    { notes: ['helper is static.'] },
);
const WHOLE = ['all', 'app', 'main [truncated] [unsampled]', 'render parse lex', 'copy lex copy'];

pageTest('the first screen has the header and the heaviest frames first', async () => {
    const page = await open(shallow);
    assert.equal(await page.title(), 'app --fast – wick');
    assert.match(
        await textOf('header'),
        /app --fast .*1\.00 s CPU time 90\.0% sampled 88\.9% complete stacks.*helper is static\./,
    );
    assert.deepEqual(await graphRows(), WHOLE);
    assert.ok(Math.abs((await label('render')).width / (await label('all')).width - 0.5) < 0.002);
    assert.equal(await hover('render'), 'render Total 500 ms (50.0%) Self 100 ms (10.0%)');
    assert.match(await hover('[unsampled]'), /no sample saw/);
});

pageTest('a click zooms, the URL keeps the view, and Back undoes it', async () => {
    const page = await open(shallow);
    await click('parse');
    const zoomed = ['all', 'app', 'main', 'parse', 'lex copy'];
    assert.deepEqual(await graphRows(), zoomed);
    assert.equal((await label('parse')).width, (await label('all')).width);
    const { hash } = new URL(page.url());
    await page.evaluate('history.back()');
    await page.waitForFunction('!location.hash');
    assert.deepEqual(await graphRows(), WHOLE);
    await open(shallow, hash);
    assert.deepEqual(await graphRows(), zoomed);
    await page.click('#chips button');
    assert.deepEqual(await graphRows(), WHOLE);
});

pageTest('a URL from another page does no harm', async () => {
    await open(
        shallow,
        '#view=chart&zoom=zzz%&from=x&to=9&sort=nope&hide=gone&selected=gone&color=1',
    );
    assert.deepEqual(await graphRows(), WHOLE);
    await open(shallow, '#focus=gone');
    assert.deepEqual(await graphRows(), WHOLE);
    const page = await open(shallow, '#process=gone');
    assert.ok(await page.isVisible('#no-samples'));
    await page.click('#chips button');
    assert.deepEqual(await graphRows(), WHOLE);
});

pageTest('search marks matches and counts each sample once', async () => {
    const page = await open(shallow);
    const matched = async (text) => {
        await page.fill('#search', text);
        return textOf('#matched');
    };
    assert.equal(await matched('^(parse|lex)$'), '40.0% matched (400 ms)');
    assert.equal((await label('parse')).fill, (await label('lex')).fill);
    assert.notEqual((await label('parse')).fill, (await label('render')).fill);
    assert.equal(await matched('[unsampled]'), '10.0% matched (100 ms)');
    assert.equal(await matched('[trunc'), '10.0% matched (100 ms)');
    assert.equal(await matched('[none'), 'No match, as plain text');
    assert.equal(await matched('Copy'), 'No match');
    assert.equal(await matched('copy'), '50.0% matched (500 ms)');
    await press('Enter');
    assert.deepEqual((await graphRows()).slice(3), ['render', 'copy']);
    await press('Enter');
    assert.deepEqual((await graphRows()).slice(3), ['parse', 'copy']);
});

pageTest('the inverted view puts callers under self time', async () => {
    const page = await open(shallow);
    await page.click('text=Inverted');
    assert.match((await graphRows())[1], /^copy lex /);
    assert.match(await hover('lex'), /Self 300 ms/);
    await click('copy');
    assert.deepEqual(await graphRows(), ['all', 'copy', 'render parse', 'main main', 'app app']);
    assert.match(await hover('parse'), /from here 100 ms.*all calls 300 ms/);
});

pageTest('a function can be focused on, hidden or excluded', async () => {
    const page = await open(shallow, '#selected=parse');
    await page.click('#details button:text("Focus")');
    assert.deepEqual(await graphRows(), ['all', 'parse', 'lex copy']);
    await open(shallow, '#selected=copy');
    await press('h');
    assert.match(await hover('render'), /Total 500 ms .* Self 500 ms/);
    await open(shallow, '#selected=copy');
    await press('x');
    assert.match(await hover('all'), /Total 500 ms/);
    await press('0');
    assert.deepEqual(await graphRows(), WHOLE);
});

pageTest('the keys reach every frame, and each is spoken', async () => {
    const page = await open(shallow);
    await press('ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowRight');
    assert.match(await textOf('#spoken'), /^parse Total 300 ms/);
    await press('Enter');
    assert.equal((await graphRows())[3], 'parse');
    await press('Backspace');
    assert.equal((await graphRows())[3], 'render parse');
    await press('Escape', '/', 'l', 'e', 'x');
    assert.equal(await textOf('#matched'), '30.0% matched (300 ms)');
    await press('Escape', '?');
    assert.deepEqual(await graphRows(), WHOLE);
    assert.ok(await page.isVisible('#help'));
});

pageTest('a very deep profile shows its root and its leaves at once', async () => {
    const deep = (leaf, ms) => ({ stack: ['main', ...Array(20000).fill('descend'), leaf], ms });
    const page = await open(makePage([deep('spin', 3), deep('hash', 1)]));
    assert.deepEqual(await graphRows(), [
        'all',
        'main',
        'descend',
        '⋮ 19,998 frames: descend',
        'descend',
        'spin hash',
    ]);
    await click('hash');
    assert.equal((await graphRows()).at(-1), 'hash');
    await press('Escape', '2');
    assert.equal((await graphRows()).at(-1), 'main main');
    await press('1', 'r');
    assert.deepEqual(await graphRows(), ['all', 'main', 'descend', 'spin hash']);
    await press('r');
    await click('⋮ 19,998 frames: descend');
    assert.match(await textOf('#more-rows'), /19,9\d\d more rows/);
    await page.$eval('#graph', (graph) => graph.scrollTo(0, graph.scrollHeight));
    assert.equal((await graphRows()).at(-1), 'spin hash');
});

pageTest('a long chain without recursion is shortened too', async () => {
    const stack = Array.from({ length: 100 }, (_, i) => `f${i}`);
    await open(makePage([{ stack, ms: 1 }]));
    assert.match((await graphRows()).join('|'), /^all\|f0\|⋮ 98 frames: f1, f2, .*\|f99$/);
});

pageTest('a narrow box keeps the end of its name', async () => {
    const names = ['java.util.concurrent.ThreadPool.run', 'libsqlite3.so.0.8.6+0x5a0'];
    await open(
        makePage([
            { stack: 'main', ms: 90 },
            { stack: names, ms: 10 },
        ]),
    );
    assert.deepEqual((await graphRows()).slice(1), ['main …ThreadPool.run', '…0x5a0']);
});

pageTest('folding also removes mutual recursion', async () => {
    await open(makePage([{ stack: 'main;eval;apply;eval;apply;add', ms: 1 }]), '#fold=1');
    assert.deepEqual(await graphRows(), ['all', 'main', 'eval', 'apply', 'add']);
});

pageTest('each kind of code and each library has its own colour in the legend', async () => {
    const frames = [
        { name: 'native', library: '/bin/app' },
        { name: 'inlined', library: '/bin/app', flags: 1 },
        ...['KERNEL', 'JIT', 'JAVA', 'RUBY', 'GC'].map((name) => ({ name, kind: Kind[name] })),
    ];
    const stack = [...frames, { name: 'other', library: '/lib/libz.so' }];
    const page = await open(makePage([{ stack, ms: 1 }]));
    const fills = (await labels()).slice(1).map(({ fill }) => fill);
    assert.equal(new Set(fills).size, frames.length);
    assert.equal(fills.at(-1), fills[0]);
    const legend = await textOf('#legend');
    for (const name of ['Native', 'Kernel', 'Java', 'Ruby', 'Garbage', 'inlined'])
        assert.ok(legend.includes(name), name);
    await page.selectOption('#color', 'library');
    assert.notEqual((await label('other')).fill, (await label('native')).fill);
    assert.match(await textOf('#legend'), /^libz\.so 100%.* app/);
});

pageTest('the theme follows the system until it is chosen', async () => {
    const page = await open(shallow);
    const look = async () => [
        (await label('all')).fill,
        await page.evaluate('getComputedStyle(document.body).color'),
    ];
    const light = await look();
    await page.emulateMedia({ colorScheme: 'dark' });
    // Firefox cannot be told to pretend, so there the button does it.
    if (!(await page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")))
        await page.click('#theme');
    assert.ok((await look()).every((color, i) => color !== light[i]));
    await page.click('#theme');
    assert.deepEqual(await look(), light);
});

pageTest('the graph follows the window, down to a phone', async () => {
    const page = await open(shallow);
    await page.setViewportSize({ width: 360, height: 700 });
    await page.waitForFunction(() => window.labels[0].width < 360);
    assert.ok((await page.evaluate('document.documentElement.scrollWidth')) <= 360);
    assert.ok((await page.locator('#graph').boundingBox()).y < 200);
    assert.match(await textOf('#functions'), /\d%/);
});
