// One process runs all the cases, in one browser.

import { test } from 'node:test';
import './cases/graph.js';
import './cases/tables.js';
import './cases/time.js';
import './cases/input.js';
import './cases/diff.js';
import './cases/controls.js';
import './cases/keeping.js';
import './cases/code.js';
import './cases/agreement.js';
import { launchChromium, launchFirefox } from './browsers.js';
import { runCases } from './viewer.js';

if (process.env.WICK_BROWSER === 'firefox') {
    test('the page in Firefox', (suite) => runCases(suite, launchFirefox));
} else {
    test('the page in Chromium', (suite) => runCases(suite, launchChromium));
}
