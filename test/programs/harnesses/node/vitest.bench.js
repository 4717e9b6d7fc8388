import { bench, describe } from 'vitest';
import { clock, load, milliseconds, steady } from './work.js';

const options = { time: milliseconds, warmupTime: milliseconds / 4, ...clock };
describe('codec', () => {
    bench('load', load, options);
    bench('steady', steady, options);
});
