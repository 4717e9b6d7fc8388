import { Bench } from 'tinybench';
import { load, milliseconds, steady } from './work.js';

function cpuMilliseconds() {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
}

// With CPU_CLOCK, a busy machine does not change the figures.
const clock = process.env.CPU_CLOCK ? { now: cpuMilliseconds } : {};
const bench = new Bench({ time: milliseconds, warmupTime: milliseconds / 4, ...clock });
// With ONE_FUNCTION, nothing in a stack tells the cases apart.
if (process.env.ONE_FUNCTION) {
    for (const work of [load, steady]) bench.add(work.name, () => work());
} else {
    bench.add('load', load).add('steady', steady);
}
await bench.run();
console.table(bench.table());
