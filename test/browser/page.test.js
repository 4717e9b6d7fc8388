// One process, and so one Chromium, runs all the cases.

import { test } from 'node:test';
import './cases/graph.js';
import './cases/tables.js';
import './cases/time.js';
import './cases/input.js';
import './cases/diff.js';
import { runCases } from './viewer.js';

test('the page', runCases);
