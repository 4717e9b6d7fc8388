import assert from 'node:assert/strict';
import { Kind, makePage } from '../pages.js';
import {
    click,
    doubleClick,
    graphRows,
    hover,
    label,
    open,
    pageTest,
    press,
    tableRows,
    textOf,
} from '../viewer.js';

const nested = makePage([
    { stack: 'main;parse;operator();parse', ms: 400 },
    { stack: 'main;render;operator new', ms: 300 },
    { stack: 'main;operator();copy', ms: 200 },
    { stack: 'main;parse', ms: 100 },
]);

pageTest('a pasted name finds itself alone', async () => {
    const page = await open(nested);
    await page.fill('#search', 'operator()');
    assert.equal(await textOf('#matched'), '60.0% matched (600 ms)');
});

pageTest('Enter visits every match, says which, and keeps the view', async () => {
    let page = await open(nested, '#search=parse');
    await page.focus('#search');
    await press('Enter', 'Enter');
    assert.match(await textOf('#matched'), /^2 of 2, /);
    assert.deepEqual(await graphRows(), ['all', 'main', 'parse', 'operator()', 'parse']);
    page = await open(nested, '#search=render&view=inverted');
    await page.focus('#search');
    await press('Enter');
    assert.deepEqual(await graphRows(), ['all', 'operator new', 'render', 'main']);
});

pageTest('a double click hides one function', async () => {
    await open(nested);
    await doubleClick('#details >> text="Hide"');
    assert.equal(await textOf('#chips'), 'Hidden: parse');
});

pageTest('a second focus narrows the first, and hiding a focus keeps it', async () => {
    await open(nested, '#focus=parse&selected=operator()');
    await press('f');
    assert.match(await hover('all'), /Total 400 ms/);
    await press('h');
    assert.deepEqual(await graphRows(), ['all', 'parse']);
    assert.equal(await textOf('#chips'), 'Focus: parse Focus: operator() Hidden: operator()');
});

pageTest('a zoom outlasts a hidden caller, and says when it cannot', async () => {
    const page = await open(nested);
    await click('operator new');
    await page.click('#functions td[title="render"]');
    await press('h');
    assert.match(await textOf('#chips'), /Zoom: operator new/);
    await page.click('#functions td[title="operator new"]');
    await press('x');
    assert.match(await textOf('#chips'), /Zoom fell back to main/);
});

pageTest('the rest of a long list can be opened', async () => {
    const callees = Array.from({ length: 36 }, (_, i) => ({ stack: `main;f${i}`, ms: 1 }));
    const page = await open(makePage(callees), '#selected=main');
    await page.click('text=and 16 more');
    assert.equal((await tableRows('#callees')).length, 36);
});

pageTest('menus show ids, and the threads of the chosen process', async () => {
    const tasks = [
        ['sh', 7],
        ['cc', 7],
        ['cc', 8],
        ['sh', 9],
    ];
    const page = await open(
        makePage(
            tasks.map(([program, pid]) => ({
                stack: `in_${program}`,
                ms: 10,
                program,
                thread: program,
                pid,
                tid: pid,
            })),
        ),
    );
    await page.selectOption('select[title="All processes"]', 'cc 7');
    assert.deepEqual(await graphRows(), ['all', 'cc', 'in_cc']);
    assert.equal(await page.inputValue('select[title="All processes"]'), 'cc 7');
    assert.equal(await page.textContent('select[title="All threads"]'), 'All threadscc 7 (25.0%)');
});

pageTest('the legend has the interpreted share of a method that also ran compiled', async () => {
    const run = (flags, ms) => ({ stack: [{ name: 'A.run', kind: Kind.JAVA, flags }], ms });
    await open(makePage([run(0, 60), run(2, 40)]));
    assert.match(await textOf('#legend'), /Java, interpreted 40\.0%/);
});

pageTest('wall time is coloured by state, and its timeline has no gaps', async () => {
    const wait = (name, state, at) => ({
        stack: `main;${name}`,
        ms: 500,
        at,
        tid: 1,
        labels: { thread_state: state },
    });
    const page = await open(
        makePage([wait('query', 'socket', 0), wait('update', 'lock', 500)], {
            event: 'wall',
            ms: 1000,
        }),
    );
    assert.notEqual((await label('query')).fill, (await label('update')).fill);
    assert.match(await textOf('#legend'), /Socket or pipe 50\.0% Lock 50\.0%/);
    const { x, y, width } = await page.locator('#timeline').boundingBox();
    await page.mouse.move(x + 0.9 * width, y + 20);
    assert.match(await textOf('#tooltip'), /1\.0 threads/);
    await page.selectOption('select[title="Any thread_state"]', 'lock');
    assert.deepEqual(await graphRows(), ['all', 'main', 'update']);
});

pageTest('bytes have units', async () => {
    await open(makePage([{ stack: 'main', ms: 2500 }], { event: 'alloc_space', unit: 3 }));
    assert.deepEqual(await tableRows(), ['main|2.50 GB 100%|2.50 GB 100%']);
});
