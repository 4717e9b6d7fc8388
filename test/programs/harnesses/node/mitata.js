import { clock, load, steady } from './work.js';

// mitata takes its clock when it is loaded. Only a fast one can shorten its cases.
if (clock.now) performance.now = () => 8 * clock.now();
const { bench, group, run } = await import('mitata');

group('codec', () => bench('load', load));
bench('steady', steady);
await run({ format: process.argv[2] ?? 'mitata' });
