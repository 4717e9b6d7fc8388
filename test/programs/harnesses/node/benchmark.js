import Benchmark from 'benchmark';
import { load, milliseconds, steady } from './work.js';

const options = { maxTime: milliseconds / 1000, minTime: milliseconds / 10000, minSamples: 3 };
new Benchmark.Suite()
    .add('load', () => load(), options)
    .add('steady', () => steady(), options)
    .on('cycle', (event) => console.log(String(event.target)))
    .run();
