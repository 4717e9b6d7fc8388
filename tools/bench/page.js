// Times the page in Chromium: node page.js WICK <COLLAPSED
//
// A step runs from the navigation or the input event to the end of the next frame. Each figure is
// the median of several fresh pages. A tiny profile's page, timed in the same run, is the floor.
// The main thread's CPU time is the figure to trust on a busy machine.

/** @import { Browser } from 'playwright-core' */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launchChromium } from '../../test/browser/browsers.js';

/** @typedef {{name: string, target?: number, row?: number, key?: string, search?: string}} Step */

const RUNS = 5;

/** @type {Step[]} with targets in milliseconds */
const STEPS = [
    { name: 'First draw', target: 1000 },
    { name: 'Zoom', target: 100, row: 3 },
    { name: 'Zoom out', target: 100, key: 'Escape' },
    { name: 'Search', target: 100, search: 'Class1.*method[0-4]' },
    { name: 'Search that matches all', target: 100, search: 'm' },
    { name: 'Clear the search', target: 100, search: '' },
    { name: 'Invert', key: '2' },
    { name: 'Fold recursion', key: 'r' },
];

/**
 * Runs in the page. With no step, it times the page's load.
 * @param {Step} [step]
 */
async function timeStep(step) {
    const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const start = step ? performance.now() : 0;
    while (!document.body || document.body.hasAttribute('aria-busy')) await painted();
    const { row, key, search } = step ?? {};
    const [input, canvas] = document.querySelectorAll('#search, #frames');
    if (key) canvas.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
    if (search !== undefined)
        Object.assign(input, { value: search }).dispatchEvent(new Event('input'));
    if (row) {
        const { left, top } = canvas.getBoundingClientRect();
        canvas.dispatchEvent(
            new MouseEvent('click', { clientX: left + 1, clientY: top + row * 20 + 9 }),
        );
        if (!location.hash.includes('zoom=')) throw new Error('the click did not zoom');
    }
    await painted();
    return performance.now() - start;
}

/**
 * @param {Browser} browser
 * @param {string} path
 */
async function timePage(browser, path) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    const devtools = await page.context().newCDPSession(page);
    await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
    await page.addInitScript(`window.loaded = (${timeStep})()`);
    await page.goto(pathToFileURL(path).href);
    const times = [];
    let spent = 0;
    for (const step of STEPS) {
        const elapsed = Number(
            await (times.length ? page.evaluate(timeStep, step) : page.evaluate('loaded')),
        );
        await page.waitForTimeout(200);
        const { metrics } = await devtools.send('Performance.getMetrics');
        const total = 1000 * metrics.filter(({ name }) => name === 'TaskDuration')[0].value;
        times.push({ elapsed, cpu: total - spent });
        spent = total;
    }
    await page.close();
    return times;
}

/** @param {number[]} times */
function median(times) {
    return `${Math.round(times.sort((a, b) => a - b)[times.length >> 1])} ms`;
}

const wick = process.argv[2];
const folder = mkdtempSync(join(tmpdir(), 'wick-bench-'));
const [tiny, large] = [join(folder, 'tiny.html'), join(folder, 'large.html')];
const browser = await launchChromium();
try {
    execFileSync(wick, ['report', '-o', tiny, '-'], { input: 'app;main;work 1\n', stdio: 'pipe' });
    execFileSync(wick, ['report', '-o', large, '-'], { stdio: ['inherit', 'pipe', 'pipe'] });
    /** @type {Awaited<ReturnType<typeof timePage>>[][]} */
    const runs = [];
    while (runs.length < RUNS)
        runs.push([await timePage(browser, tiny), await timePage(browser, large)]);
    console.log(
        '| Step | Elapsed | Main thread CPU | Elapsed, one stack | Target |\n|-|-:|-:|-:|-:|',
    );
    STEPS.forEach(({ name, target }, i) => {
        const cells = [
            name,
            median(runs.map((run) => run[1][i].elapsed)),
            median(runs.map((run) => run[1][i].cpu)),
            median(runs.map((run) => run[0][i].elapsed)),
            target ? `${target} ms` : '',
        ];
        console.log(`| ${cells.join(' | ')} |`);
    });
} finally {
    await browser.close();
    rmSync(folder, { recursive: true });
}
