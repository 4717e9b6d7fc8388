// One control must not undo, or silently change, what another has set.
import assert from 'node:assert/strict';
import { makePage } from '../pages.js';
import { click, doubleClick, graphRows, label, open, pageTest, press, textOf } from '../viewer.js';

const at = (name, line) => ({ name, file: '/app/a.c', line });
const task = (program, pid, tid) => ({ program, pid, tid, thread: 'worker' });
const tasks = makePage([
    { stack: [at('main', 1), at('parse', 5), at('lex', 9)], ms: 400, ...task('one', 10, 11) },
    { stack: [at('main', 2), at('parse', 5)], ms: 100, ...task('one', 10, 12) },
    { stack: [at('main', 3), at('draw', 20)], ms: 300, ...task('one', 10, 12) },
    { stack: [at('main', 1), at('copy', 30)], ms: 200, ...task('two', 20, 21) },
]);

pageTest('a zoom outlasts the switches for lines and threads', async () => {
    await open(tasks);
    await click('parse');
    for (const key of ['l', 't', 'l', 't']) {
        await press(key);
        assert.equal(await textOf('#chips'), 'Zoom: parse');
        assert.match((await graphRows()).at(-1), /^lex/);
    }
    await press('0', 'l', 't');
    await click('parse (a.c:5)');
    await press('l', 't');
    assert.equal(await textOf('#chips'), 'Zoom: parse');
});

pageTest('a thread stays the same thread when its process is no longer chosen', async () => {
    for (const [process, chip, total] of [
        ['one', 'worker in one', '800 ms'],
        ['two', 'worker 21', '200 ms'],
    ]) {
        const page = await open(tasks, `#process=${process}&thread=worker&selected=main`);
        await page.click('#chips button >> nth=0');
        assert.equal(await textOf('#chips'), `Thread: ${chip}`);
        assert.ok((await textOf('#details .figures')).includes(`Total ${total}`));
    }
});

pageTest('a double click on a caller goes up one level', async () => {
    const page = await open(tasks, '#selected=lex');
    await doubleClick('#callers td');
    assert.equal(await textOf('#details h2'), 'parse');
    assert.equal(await page.evaluate(() => String(getSelection())), '');
});

pageTest('the keys act on the row that is marked, which the arrows move', async () => {
    const page = await open(tasks);
    await press('h');
    assert.equal(await textOf('#chips'), 'Hidden: lex');
    await press('0');
    await page.focus('#functions tr[aria-current=true]');
    await press('ArrowDown', 'x');
    assert.equal(await textOf('#chips'), 'Excluded: draw');
    await open(tasks, '#selected=main');
    await page.focus('#callees tr');
    await press('ArrowDown', 'ArrowDown', 'x');
    assert.equal(await textOf('#chips'), 'Excluded: copy');
});

pageTest('a row that the arrows reach is not behind the heading', async () => {
    const samples = Array.from({ length: 40 }, (_, i) => ({ stack: `f${i}`, ms: 100 - i }));
    const page = await open(makePage(samples));
    await page.click('td[title=f3]');
    await page.$eval('#functions', (area) => area.scrollTo(0, 3 * 22));
    await press('ArrowUp');
    const [heading, row] = await Promise.all(
        ['#functions th >> nth=0', 'tr:focus'].map((each) => page.locator(each).boundingBox()),
    );
    assert.ok(row.y >= heading.y + heading.height - 1);
});

pageTest('the place in a tour of the matches is shown only at that place', async () => {
    const page = await open(tasks, '#search=a');
    await page.focus('#search');
    await press('Enter', 'Enter');
    assert.match(await textOf('#matched'), /^2 of \d/);
    await click('all');
    assert.match(await textOf('#matched'), /^100% matched/);
});

pageTest('the page says what its address asks for in vain', async () => {
    const page = await open(tasks, '#metric=alloc_space&focus=gone');
    assert.match(await textOf('#lacking'), /the metric alloc_space and a focus on gone/);
    await press('2');
    assert.equal(await page.isVisible('#lacking'), false);
});

pageTest('a thread that shared its CPU stays one box when the chart is zoomed', async () => {
    const turns = Array.from({ length: 240 }, (_, i) => ({
        ...task('one', 10, 11),
        stack: 'main;spin',
        at: 12 * Math.floor(i / 4) + (i % 4),
        ms: 1,
    }));
    for (const event of ['cpu', 'wall']) {
        await open(makePage(turns, { ms: 720, event }), '#view=chart&from=100000000&to=500000000');
        const rows = (await graphRows()).slice(0, 4);
        assert.deepEqual(rows, ['one (pid 10)', 'worker (tid 11)', 'main', 'spin']);
        assert.ok((await label('spin')).width > 1100);
    }
});
