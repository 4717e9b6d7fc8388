import assert from 'node:assert/strict';
import { makePage, MS } from '../pages.js';
import {
    click,
    graphRows,
    hover,
    label,
    open,
    pageTest,
    press,
    tableRows,
    textOf,
} from '../viewer.js';

function busy(origin, stack, from, to) {
    return Array.from({ length: (to - from) / 10 }, (_, i) => ({
        ...origin,
        stack,
        at: from + 10 * i,
        ms: 10,
    }));
}

const server = { program: 'server', pid: 10 };
const samples = [
    ...busy({ ...server, thread: 'io', tid: 10 }, 'main;load', 0, 200),
    ...busy({ ...server, thread: 'io', tid: 10, labels: { case: 'a' } }, 'main;serve', 200, 800),
    ...busy({ ...server, thread: 'io', tid: 10 }, 'main;load', 800, 1000),
    ...busy({ ...server, thread: 'pool', tid: 11, labels: { case: 'b' } }, 'hash', 0, 300),
    ...busy({ program: 'cc', thread: 'cc', pid: 20, tid: 20 }, 'compile', 400, 600),
    ...busy({ program: 'cc', thread: 'cc', pid: 21, tid: 21 }, 'link', 700, 800),
];
const timed = makePage(samples, { ms: 1000 });

pageTest('menus filter by process, thread and label', async () => {
    const page = await open(timed);
    assert.equal((await graphRows())[1], 'server cc');
    const leaves = async (title, value) => {
        await page.selectOption(`select[title="${title}"]`, value);
        const row = (await graphRows()).at(-1);
        await page.selectOption(`select[title="${title}"]`, '');
        return row;
    };
    assert.equal(await leaves('All processes', 'cc'), 'compile link');
    assert.equal(await leaves('All processes', 'cc 21'), 'link');
    assert.equal(await leaves('All threads', 'pool'), 'hash');
    assert.equal(await leaves('Any case', 'a'), 'serve');
});

pageTest('the threads option starts the page with a row of threads', async () => {
    await open(makePage(samples, { threads: true }));
    assert.equal((await graphRows())[2], 'io pool cc');
});

pageTest('a range dragged on the timeline filters the graph and the table', async () => {
    const page = await open(timed);
    const { x, y, width } = await page.locator('#timeline').boundingBox();
    await page.mouse.move(x + 0.1 * width, y + 20);
    assert.match(await textOf('#tooltip'), /200% CPU/);
    await page.mouse.move(x + 0.995 * width, y + 20);
    await page.mouse.down();
    await page.mouse.move(x + 0.795 * width, y + 20);
    await page.mouse.up();
    assert.deepEqual(await graphRows(), ['all', 'server', 'main', 'load']);
    assert.equal((await tableRows())[0], 'load|200 ms 100%|200 ms 100%');
    await page.mouse.click(x + 50, y + 20);
    assert.match(await hover('all'), /Total 1\.60 s/);
    await press('+');
    assert.equal(await textOf('#chips'), '0.250 s to 0.750 s (500 ms)');
});

pageTest('a range keeps just the part of a wait that lies in it', async () => {
    const waits = (labels) => [
        { pid: 1, tid: 1, labels, stack: 'across', at: 0, ms: 900 },
        { pid: 1, tid: 2, labels, stack: 'into', at: 100, ms: 350 },
        { pid: 1, tid: 2, labels, stack: 'after', at: 550, ms: 400 },
    ];
    for (const [event, labels] of [
        ['wall', { thread_state: 'lock' }],
        ['delay', {}],
    ]) {
        await open(
            makePage(waits(labels), { ms: 1000, event }),
            `#from=${400 * MS}&to=${550 * MS}`,
        );
        assert.deepEqual(await tableRows(), [
            'across|150 ms 75.0%|150 ms 75.0%',
            'into|50.0 ms 25.0%|50.0 ms 25.0%',
        ]);
    }
});

pageTest('the timeline names a stall, and a click keeps its stacks alone', async () => {
    const loop = { pid: 1, tid: 1, labels: { thread_state: 'timer' } };
    const stalls = [
        { ...loop, stack: 'main;save', at: 100, ms: 200 },
        { ...loop, stack: 'main;load', at: 600, ms: 100 },
    ];
    const page = await open(makePage(stalls, { ms: 1000, event: 'stall' }));
    const { x, y, width } = await page.locator('#timeline').boundingBox();
    await page.mouse.move(x + 0.45 * width, y + 20);
    assert.match(await textOf('#tooltip'), /no stall$/);
    await page.mouse.move(x + 0.65 * width, y + 20);
    assert.match(await textOf('#tooltip'), /a stall of 100 ms in load, timer$/);
    await page.mouse.click(x + 0.65 * width, y + 20);
    assert.equal((await tableRows())[0], 'load|100 ms 100%|100 ms 100%');
});

pageTest('the chart keeps the order of time, and a click narrows the range', async () => {
    await open(timed, '#view=chart');
    assert.deepEqual((await graphRows()).slice(0, 7), [
        'server (pid 10)',
        'io (tid 10)',
        'main',
        'load serve load',
        'server (pid 10) cc (pid 20) cc (pid 21)',
        'pool (tid 11) cc (tid 20) cc (tid 21)',
        'hash compile link',
    ]);
    const [whole, serve] = [await label('io (tid 10)'), await label('serve')];
    assert.ok(Math.abs(serve.left / whole.width - 0.2) < 0.005);
    assert.ok(Math.abs(serve.width / whole.width - 0.6) < 0.005);
    await click('serve');
    assert.equal(await textOf('#chips'), '0.200 s to 0.800 s (600 ms)');
    assert.equal((await graphRows())[3], 'serve');
});

pageTest('a preempted thread stays one box, and never uses more than one core', async () => {
    const thread = { pid: 1, tid: 1, stack: 'main' };
    const bursts = Array.from({ length: 90 }, (_, i) => ({ ...thread, at: 6 * i, ms: 1 }));
    const page = await open(
        makePage([...bursts, { ...thread, at: 300, ms: 100 }], { ms: 1000 }),
        '#view=chart',
    );
    assert.equal((await graphRows())[0], 'main');
    assert.ok((await label('main')).width > 600);
    const { x, y, width } = await page.locator('#timeline').boundingBox();
    await page.mouse.move(x + 0.25 * width, y + 20);
    assert.match(await textOf('#tooltip'), / 100% CPU/);
});

pageTest('a profile without times has no timeline and no chart', async () => {
    const page = await open(makePage([{ stack: 'main', ms: 1 }]));
    assert.equal(await page.isVisible('#timeline'), false);
    assert.equal(await textOf('#views'), 'Flame graph Inverted');
});
