import { bench, describe } from 'vitest';
import { load, milliseconds, steady } from './work.js';

const options = { time: milliseconds, warmupTime: milliseconds / 4 };
describe('codec', () => {
    bench('load', load, options);
    bench('steady', steady, options);
});
