import { clock, load, steady } from './work.js';

// mitata takes its clock as it is loaded.
Object.assign(performance, clock);
const { bench, group, run } = await import('mitata');

group('codec', () => bench('load', load));
bench('steady', steady);
await run({ format: process.argv[2] ?? 'mitata' });
