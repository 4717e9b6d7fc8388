// Opens pages in a browser, and reads them as a user would: by what is drawn.

import assert from 'node:assert/strict';
import { pathToFileURL } from 'node:url';

const cases = [];
let page;
let problems = [];

// Runs in the page: keeps the text of the graph's latest paint, with the colour under each.
function recordLabels() {
    const { clearRect, fillRect, fillText } = CanvasRenderingContext2D.prototype;
    let box;
    Object.assign(CanvasRenderingContext2D.prototype, {
        clearRect(...area) {
            if (this.canvas.id === 'frames') window.labels = [];
            clearRect.apply(this, area);
        },
        fillRect(x, y, width, height) {
            box = { fill: this.fillStyle, left: x, width };
            fillRect.call(this, x, y, width, height);
        },
        fillText(text, x, y) {
            const isName = this.canvas.id === 'frames' && this.globalAlpha === 1;
            if (isName) window.labels.push({ text, x, y, ...box });
            fillText.call(this, text, x, y);
        },
    });
}

/** Adds a case. It also fails on any error, console message or request from the page. */
export function pageTest(name, body) {
    cases.push({ name, body });
}

async function newPage(browser) {
    page = await browser.newPage({ offline: true });
    await page.addInitScript(recordLabels);
    // Firefox logs a failed stream even though the page catches it.
    page.on('pageerror', ({ stack }) => /ReadableStream/.test(stack) || problems.push(stack));
    page.on('console', (message) => problems.push(message.text()));
    page.on('request', (request) => request.isNavigationRequest() || problems.push(request.url()));
}

/** Runs the cases as subtests: Node.js 18 never gets to an after() hook while a browser is open. */
export async function runCases(suite, launch) {
    const browser = await launch();
    try {
        await newPage(browser);
        for (const { name, body } of cases) {
            await suite.test(name, { timeout: 90000 }, async () => {
                problems = [];
                await page.emulateMedia({ colorScheme: 'light' });
                await page.setViewportSize({ width: 1280, height: 800 });
                await body();
                assert.deepEqual(problems, []);
            });
        }
    } finally {
        await browser.close();
    }
}

export async function open(path, fragment = '') {
    await page.goto('about:blank');
    await page.goto(`${pathToFileURL(path)}${fragment}`);
    await page.waitForSelector('body:not([aria-busy])');
    await settle();
    return page;
}

export function settle() {
    return page.evaluate(
        () =>
            new Promise((done) =>
                requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))),
            ),
    );
}

export async function labels() {
    await settle();
    return page.evaluate('labels');
}

export async function label(text) {
    const found = (await labels()).find((each) => each.text === text);
    assert.ok(found, `no box is labelled ${text}`);
    return found;
}

/** The names on the screen, a string for each row. */
export async function graphRows() {
    const rows = new Map();
    for (const { text, y } of await labels()) rows.set(y, [...(rows.get(y) ?? []), text]);
    return [...rows.values()].map((names) => names.join(' '));
}

export async function hover(text) {
    const { x, y } = await label(text);
    const canvas = await page.locator('#frames').boundingBox();
    await page.mouse.move(canvas.x + x, canvas.y + y);
    return textOf('#tooltip');
}

export async function click(text) {
    await hover(text);
    await page.mouse.down();
    await page.mouse.up();
}

/** The page redraws between the clicks, and sees them 300 ms apart however long that takes. */
export async function doubleClick(selector) {
    await page.hover(selector);
    for (const clickCount of [1, 2]) {
        await page.evaluate((value) => {
            Object.defineProperty(MouseEvent.prototype, 'timeStamp', { value, configurable: true });
        }, 300 * clickCount);
        await page.mouse.down({ clickCount });
        await page.mouse.up({ clickCount });
        await settle();
    }
}

export async function press(...keys) {
    for (const key of keys) await page.keyboard.press(key);
}

export async function textOf(selector) {
    await settle();
    return (await page.innerText(selector)).replace(/\s+/g, ' ').trim();
}

/** The rows of a table, with | between cells. */
export async function tableRows(selector = '#functions') {
    await settle();
    return page.$$eval(`${selector} tbody tr`, (rows) =>
        rows.map((row) => Array.from(row.cells, (cell) => cell.textContent).join('|')),
    );
}
