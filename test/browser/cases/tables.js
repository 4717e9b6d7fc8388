import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makePage, scratch } from '../pages.js';
import { graphRows, open, pageTest, press, tableRows, textOf } from '../viewer.js';

pageTest('recursion counts once in totals, callers and callees', async () => {
    const page = await open(
        makePage([
            { stack: 'main;walk;walk;walk;visit', ms: 500 },
            { stack: 'main;walk;visit;walk', ms: 300 },
            { stack: 'main', ms: 200 },
        ]),
    );
    const rows = [
        'visit|500 ms 50.0%|800 ms 80.0%',
        'walk|300 ms 30.0%|800 ms 80.0%',
        'main|200 ms 20.0%|1.00 s 100%',
    ];
    assert.deepEqual(await tableRows(), rows);
    await press('r');
    assert.deepEqual(await tableRows(), rows);
    await page.click('#functions td[title=walk]');
    assert.deepEqual(await tableRows('#callers'), [
        'main|800 ms 100%',
        'walk|500 ms 62.5%',
        'visit|300 ms 37.5%',
    ]);
    assert.deepEqual(await tableRows('#callees'), ['visit|800 ms 100%', 'walk|500 ms 62.5%']);
    await page.click('#callers td[title=main]');
    assert.equal(await textOf('#details h2'), 'main');

    const names = async () => (await tableRows()).map((row) => row.split('|')[0]).join(' ');
    await page.click('th:has-text("Function")');
    assert.equal(await names(), 'main visit walk');
    await page.click('th:has-text("Function")');
    assert.equal(await names(), 'walk visit main');
    await page.click('th:has-text("Total")');
    assert.match(await names(), /^main/);
});

pageTest('every function gets the sums that a plain count gives', async () => {
    let seed = 1;
    const random = (limit) => (seed = (seed * 16807) % 2147483647) % limit;
    const samples = Array.from({ length: 1500 }, () => ({
        program: `p${random(5)}`,
        stack: Array.from({ length: 1 + random(8) }, () => `f${random(25)}`),
        ms: 1 + random(3),
    }));
    const sum = (counts) =>
        samples.reduce((total, each) => total + (counts(each) ? each.ms : 0), 0);
    await open(makePage(samples, { unit: 2 }));
    const rows = await tableRows();
    assert.equal(rows.length, 25);
    for (const row of rows) {
        const [name, self, total] = row.replaceAll(',', '').split('|');
        assert.equal(
            parseInt(self),
            sum(({ stack }) => stack.at(-1) === name),
        );
        assert.equal(
            parseInt(total),
            sum(({ stack }) => stack.includes(name)),
        );
    }
});

pageTest('the table grows as it scrolls', async () => {
    const samples = Array.from({ length: 60 }, (_, i) => ({ stack: `f${i}`, ms: 100 - i }));
    const page = await open(makePage(samples));
    assert.ok((await tableRows()).length < 60);
    await page.$eval('#functions', (area) => area.scrollTo(0, area.scrollHeight));
    await page.waitForSelector('td[title=f59]');
});

const pipe = join(scratch, 'pipe.c');
execFileSync('mkfifo', [pipe]);

pageTest('lines are summed, and source is there only on request', async () => {
    const file = join(scratch, 'work.c');
    writeFileSync(file, Array.from({ length: 30 }, (_, i) => `<b>line ${i + 1}\r\n`).join(''));
    const at = (line) => ({ name: 'work', file, line });
    const samples = [
        { stack: [at(2), at(2), at(20)], ms: 600 },
        { stack: [at(2), { name: 'piped', file: pipe, line: 1 }], ms: 400 },
    ];
    const page = await open(makePage(samples));
    assert.deepEqual(await tableRows('#lines'), ['work.c:2|1.00 s 100%', 'work.c:20|600 ms 60.0%']);
    assert.equal(await page.$('#source'), null);

    await open(makePage(samples, { source: true, lines: true }));
    assert.deepEqual((await graphRows()).slice(1), [
        'work (work.c:2)',
        'work (work.c:2) piped (pipe.c:1)',
        'work (work.c:20)',
    ]);
    const source = await tableRows('#source');
    assert.deepEqual(
        source.map((row) => parseInt(row)),
        [1, 2, 3, 4, 5, 17, 18, 19, 20, 21, 22, 23],
    );
    assert.equal(source[8], '20|<b>line 20|600 ms 60.0%|600 ms 60.0%');
});
