// Times the page in Chromium: node page.js WICK <COLLAPSED
//
// Each figure runs from the navigation or the input event to the end of the next frame, and is
// the median of several fresh pages. A tiny profile's page, timed in the same run, is the floor.

/** @import { Browser } from 'playwright-core' */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launchChromium } from '../../test/browser/chromium.js';

const RUNS = 5;
/** @type {Record<string, number>} in milliseconds */
const TARGETS = { 'first draw': 1000, zoom: 100, search: 100 };

/** Runs in the page, from its start. */
function timeSteps() {
    const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    /** @param {string} key */
    const press = (key) =>
        document.body.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
    /** @param {number} row */
    const click = (row) => {
        const [canvas] = document.querySelectorAll('#frames');
        const { left, top } = canvas.getBoundingClientRect();
        canvas.dispatchEvent(
            new MouseEvent('click', { clientX: left + 1, clientY: top + row * 20 + 9 }),
        );
        if (!location.hash.includes('zoom=')) throw new Error('the click did not zoom');
    };
    /** @param {string} value */
    const search = (value) => {
        const [input] = document.querySelectorAll('#search');
        Object.assign(input, { value }).dispatchEvent(new Event('input'));
    };
    const steps = {
        zoom: () => click(3),
        'zoom out': () => press('Escape'),
        search: () => search('Class1.*method[0-4]'),
        'search for all': () => search('m'),
        'clear search': () => search(''),
        invert: () => press('2'),
        'fold recursion': () => press('r'),
    };
    const run = async () => {
        while (!document.body || document.body.hasAttribute('aria-busy')) await painted();
        await painted();
        /** @type {Record<string, number>} */
        const times = { 'first draw': performance.now() };
        for (const [name, step] of Object.entries(steps)) {
            await new Promise((done) => setTimeout(done, 200));
            const start = performance.now();
            step();
            await painted();
            times[name] = performance.now() - start;
        }
        return times;
    };
    Object.assign(window, { times: run() });
}

/**
 * @param {Browser} browser
 * @param {string} path
 */
async function medianTimes(browser, path) {
    /** @type {Record<string, number>[]} */
    const runs = [];
    while (runs.length < RUNS) {
        const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
        await page.addInitScript(timeSteps);
        await page.goto(pathToFileURL(path).href);
        runs.push(await page.evaluate('times'));
        await page.close();
    }
    /** @param {string} name */
    const median = (name) => runs.map((times) => times[name]).sort((a, b) => a - b)[RUNS >> 1];
    return Object.fromEntries(Object.keys(runs[0]).map((name) => [name, median(name)]));
}

const wick = process.argv[2];
const folder = mkdtempSync(join(tmpdir(), 'wick-bench-'));
const [tiny, large] = [join(folder, 'tiny.html'), join(folder, 'large.html')];
const browser = await launchChromium();
try {
    execFileSync(wick, ['report', '-o', tiny, '-'], { input: 'app;main;work 1\n', stdio: 'pipe' });
    execFileSync(wick, ['report', '-o', large, '-'], { stdio: ['inherit', 'pipe', 'pipe'] });
    const results = [await medianTimes(browser, tiny), await medianTimes(browser, large)];
    console.log('| Step | One stack | This profile | Target |\n|-|-:|-:|-:|');
    for (const name of Object.keys(results[0])) {
        const figures = [...results.map((times) => times[name]), TARGETS[name]];
        console.log(
            `| ${name} | ${figures.map((ms) => (ms ? `${Math.round(ms)} ms` : '')).join(' | ')} |`,
        );
    }
} finally {
    await browser.close();
    rmSync(folder, { recursive: true });
}
