// One process runs all the cases, in each browser.

import { test } from 'node:test';
import './cases/graph.js';
import './cases/tables.js';
import './cases/time.js';
import './cases/input.js';
import './cases/diff.js';
import './cases/controls.js';
import './cases/agreement.js';
import { launchChromium, launchFirefox } from './browsers.js';
import { runCases } from './viewer.js';

test('the page in Chromium', (suite) => runCases(suite, launchChromium));
test('the page in Firefox', (suite) => runCases(suite, launchFirefox));
