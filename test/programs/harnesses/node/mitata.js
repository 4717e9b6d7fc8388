import { bench, group, run } from 'mitata';
import { load, steady } from './work.js';

group('codec', () => bench('load', load));
bench('steady', steady);
await run({ format: process.argv[2] ?? 'mitata' });
