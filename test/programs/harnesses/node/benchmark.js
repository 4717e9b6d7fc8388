import Benchmark from 'benchmark';
import { clock, load, milliseconds, steady } from './work.js';

if (clock.now) process.hrtime = ([, since] = [0, 0]) => [0, clock.now() * 1e6 - since];

const options = { maxTime: milliseconds / 1000, minTime: milliseconds / 10000, minSamples: 3 };
new Benchmark.Suite()
    .add('load', () => load(), options)
    .add('steady', () => steady(), options)
    .on('cycle', (event) => console.log(String(event.target)))
    .run();
