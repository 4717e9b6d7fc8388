import assert from 'node:assert/strict';
import { makePage } from '../pages.js';
import {
    graphRows,
    hover,
    label,
    labels,
    open,
    pageTest,
    press,
    tableRows,
    textOf,
} from '../viewer.js';

const Trend = { REGRESSED: 0, UNCLEAR: 1, SHRANK: 3, UNCHANGED: 4 };

function pair(stack, base, head, verdict, more = {}) {
    const sides = [
        { labels: { ...more, side: 'base' }, stack, ms: base },
        {
            labels: { ...more, side: 'head' },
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

pageTest(
    "a harness's functions are judged case by case, and a case keeps its verdict",
    async () => {
        const [slow, same] = [{ benchmark: 'slow <b>' }, { benchmark: 'same' }];
        const samples = [
            ...pair(
                'main;load;checksum',
                200,
                300,
                { trend: Trend.REGRESSED, ms: [100, 90, 110] },
                slow,
            ),
            ...pair(
                'main;steady;checksum',
                400,
                404,
                { trend: Trend.UNCHANGED, ms: [4, -9, 17] },
                same,
            ),
        ];
        const figures = [
            [
                'slow <b>',
                '2.0 us',
                '3.0 us',
                '+50%',
                '+45% to +55%',
                'regressed',
                'why',
                'It grew.',
            ],
            ['same', '4.0 us', '4.0 us', '+1%', '-2% to +4%', 'in noise', '', 'It stayed.'],
            ['Elapsed time', '1 s', '1 s', '0.0%', '', '', 'of a whole run', ''],
        ];
        const page = await open(makePage(samples, { headline: 'Regression.', figures }));
        assert.deepEqual(await tableRows('#cases'), [
            'slow <b>|2.0 µs|3.0 µs|+50%|+45% to +55%|regressed|why',
            'same|4.0 µs|4.0 µs|+1%|−2% to +4%|in noise|',
            'Elapsed time|1 s|1 s|0.0%|||of a whole run',
        ]);
        const grey = (await label('main')).fill;
        const boxes = (await labels()).filter(({ text }) => text === 'checksum');
        assert.deepEqual(boxes.map(({ fill }) => fill === grey).sort(), [false, true]);
        assert.match(
            (await tableRows())[0],
            /^checksum\|600 ms\|704 ms.*regressed: .* in slow <b>$/,
        );

        await page.click('#cases tbody tr');
        assert.equal(await textOf('#headline'), 'It grew.');
        assert.notEqual((await label('checksum')).fill, grey);
        await page.click('#cases tbody tr:nth-child(2)');
        assert.equal(await textOf('#headline'), 'It stayed.');
        assert.equal((await label('checksum')).fill, grey);
    },
);

pageTest('a function that was renamed and slowed counts once on each side', async () => {
    const samples = [
        {
            labels: { side: 'head' },
            stack: 'main;fresh',
            ms: 50,
            verdict: { trend: Trend.REGRESSED, ms: [20, 30, 25, 35] },
        },
        { labels: { side: 'base' }, stack: 'main;stale', ms: 20, moved: true },
    ];
    const page = await open(makePage(samples, { headline: 'Regression.' }));
    assert.deepEqual((await tableRows()).slice(0, 2), [
        'fresh|0|50.0 ms|+50.0 ms|regressed with stale: +25.0 ms to +35.0 ms',
        'stale|20.0 ms|0|−20.0 ms|judged with fresh',
    ]);
    await page.waitForSelector('#details .figures');
    assert.equal(
        await textOf('#details .figures'),
        'Self 0 → 50.0 ms (new) Total 0 → 50.0 ms (new) Self with stale 20.0 ms → 50.0 ms (+150.0%)',
    );
});

pageTest('a change that rounds to nothing has no sign', async () => {
    await open(makePage(pair('main', 100000, 99999), { headline: 'No regression.' }));
    assert.match(await textOf('#facts'), / in head 0\.0% change/);
});
