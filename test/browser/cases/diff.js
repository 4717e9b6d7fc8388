import assert from 'node:assert/strict';
import { makePage } from '../pages.js';
import { graphRows, hover, label, open, pageTest, press, tableRows, textOf } from '../viewer.js';

const Trend = { REGRESSED: 0, UNCLEAR: 1, SHRANK: 3, UNCHANGED: 4 };

function pair(stack, base, head, verdict) {
    const sides = [
        { labels: { side: 'base' }, stack, ms: base },
        {
            labels: { side: 'head' },
            stack,
            ms: head,
            verdict: verdict && { ...verdict, ms: [base, ...verdict.ms] },
        },
    ];
    return sides.filter(({ ms }) => ms);
}

const compared = makePage(
    [
        ...pair('main;noisy', 300, 360, { trend: Trend.UNCHANGED, ms: [60, -20, 140] }),
        ...pair('main;checksum', 200, 220, { trend: Trend.REGRESSED, ms: [20, 15, 25] }),
        ...pair('main;sort', 250, 150, { trend: Trend.SHRANK, ms: [-100, -110, -90] }),
        ...pair('main;old', 100, 0),
    ],
    { headline: 'checksum <b>grew</b>.', ms: 1000 },
);

pageTest('a comparison colours only what is beyond noise', async () => {
    const page = await open(compared);
    assert.equal(await textOf('#headline'), 'checksum <b>grew</b>.');
    assert.match(await textOf('#facts'), /^850 ms CPU time in base 730 ms in head −14\.1% change/);
    assert.equal(await page.$('#filters select'), null);
    assert.equal((await label('noisy')).fill, (await label('main')).fill);
    const fills = [];
    for (const name of ['main', 'checksum', 'sort', 'old']) fills.push((await label(name)).fill);
    assert.equal(new Set(fills).size, 4);
    assert.match(
        await hover('checksum'),
        /Self 200 ms → 220 ms \(\+10\.0%\).*\+20\.0 ms, regressed: \+15\.0 ms to \+25\.0 ms/,
    );
    assert.deepEqual((await tableRows()).slice(0, 4), [
        'checksum|200 ms|220 ms|+20.0 ms|regressed: +15.0 ms to +25.0 ms',
        'sort|250 ms|150 ms|−100 ms|shrank: −110 ms to −90.0 ms',
        'old|100 ms|0|−100 ms|',
        'noisy|300 ms|360 ms|+60.0 ms|in noise: −20.0 ms to +140 ms',
    ]);
});

pageTest('a frame that only base has is drawn in both views', async () => {
    await open(compared);
    assert.equal((await graphRows())[2], 'noisy checksum sort old');
    assert.match(await hover('old'), /100 ms → 0 \(gone\)/);
    await press('2');
    assert.equal((await graphRows())[1], 'noisy checksum sort old');
});

pageTest('what may have regressed is listed before what is in the noise', async () => {
    const samples = [
        ...pair('main;noisy', 300, 360, { trend: Trend.UNCHANGED, ms: [60, -20, 140] }),
        ...pair('main;suspect', 100, 120, { trend: Trend.UNCLEAR, ms: [20, 5, 35] }),
    ];
    await open(makePage(samples, { headline: 'Too noisy to tell.' }));
    assert.match((await tableRows())[0], /^suspect\|.*\|unclear: /);
    assert.equal((await label('suspect')).fill, (await label('main')).fill);
});

pageTest('a part of a comparison has no verdict', async () => {
    await open(compared, '#exclude=sort');
    assert.match(await textOf('#headline'), /^No verdict on this part/);
    assert.equal((await label('checksum')).fill, (await label('main')).fill);
    assert.ok((await tableRows()).every((row) => row.endsWith('|')));
});
