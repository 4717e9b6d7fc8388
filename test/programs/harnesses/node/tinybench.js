import { Bench } from 'tinybench';
import { clock, load, milliseconds, steady } from './work.js';

const bench = new Bench({ time: milliseconds, warmupTime: milliseconds / 4, ...clock });
// With ONE_FUNCTION, nothing in a stack tells the cases apart.
if (process.env.ONE_FUNCTION) {
    for (const work of [load, steady]) bench.add(work.name, () => work());
} else {
    bench.add('load', load).add('steady', steady);
}
await bench.run();
console.table(bench.table());
