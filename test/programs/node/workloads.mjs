// `workloads.mjs NAME SECONDS` spends about that much time in one way.
import { openSync, readSync } from 'node:fs';
import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { runInThisContext } from 'node:vm';
import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads';
import { deflateSync } from 'node:zlib';

const TEXT = Array.from({ length: 20000 }, (_, i) => (i * i) % 7919).join(' ');
const schedule = openSync('/proc/thread-self/schedstat');
const room = Buffer.alloc(64);
let sink = 0;

function threadSeconds() {
    process.cpuUsage(); // brings the file up to date
    return parseInt(room.toString('latin1', 0, readSync(schedule, room, 0, 64, 0)), 10) / 1e9;
}

function repeat(seconds, step) {
    for (const end = threadSeconds() + seconds; threadSeconds() < end; ) step();
}

function count() {
    for (let i = 0; i < 200000; i++) sink = (sink * 7 + i) % 10007;
}

function spin(seconds) {
    repeat(seconds, count);
}

function nest(depth, seconds) {
    return depth ? nest(depth - 1, seconds) + 1 : seconds && (spin(seconds), 0);
}

function small(value) {
    for (let i = 0; i < 300; i++) value = (value * 5 + i) % 10009;
    return value;
}

function holder() {
    for (let i = 0; i < 10; i++) sink = small(sink);
}

const parts = {
    inRegexp: (seconds) => repeat(seconds, () => /(\d+) (\d+)x/.test(TEXT)),
    inZlib: (seconds) => repeat(seconds, () => deflateSync(TEXT)),
    inReviver: (seconds) => JSON.parse('1', () => spin(seconds)),
    inGenerator(seconds) {
        const steps = (function* produce() {
            for (;;) yield count();
        })();
        repeat(seconds, () => steps.next());
    },
    inRecursion: (seconds) => repeat(seconds, () => Array.from({ length: 200 }, () => nest(200, 0))),
    inWorker: (seconds) => spin(seconds),
};

function timed(name, seconds) {
    const start = threadSeconds();
    parts[name](seconds);
    return threadSeconds() - start;
}

function allocate(kept) {
    for (let i = 0; i < 5000; i++)
        kept[sink++ % kept.length] = { text: `item ${i}`, read: () => kept.length + i };
}

class Header {
    render(seconds) {
        spin(seconds);
    }
}

class Table {
    get render() {
        return spin(0.06);
    }
}

// (module (func (export "f") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) 1))))))
const WASM = '0061736d0100000001050160017f0003020100070501016600000a10010e000340200041016b22000d000b0b';

const workloads = {
    // Prints the CPU time of each part.
    async shares(seconds) {
        const worker = new Worker(new URL(import.meta.url), { workerData: (seconds * 6) / 21 });
        const answer = once(worker, 'message');
        const spent = {};
        for (const [i, name] of Object.keys(parts).slice(0, -1).entries()) {
            await setImmediate();
            spent[name] = timed(name, (seconds * (i + 1)) / 21);
        }
        [spent.inWorker] = await answer;
        console.log(JSON.stringify(spent));
    },
    inlined: (seconds) => repeat(seconds, () => Array.from({ length: 100 }, holder)),
    lines(seconds) {
        for (const end = threadSeconds() + seconds; threadSeconds() < end; ) {
            sink++;

            deflateSync(TEXT); // hot
        }
    },
    names(seconds) {
        for (const name of ['größe', '函数', '𠀀'])
            eval(`(function ${name}() { spin(${seconds / 4}); })()`);
        const source = `${'// é and 函\n'.repeat(3000)}(run) => run()`;
        runInThisContext(source, { filename: ['/made', `up-${seconds}.js`].reduce((a, b) => `${a}/${b}`) })(() => spin(seconds / 4));
    },
    methods(seconds) {
        new Header().render(seconds / 3);
        sink += Number(Boolean(new Table().render));
        repeat(seconds / 3, () => new URLSearchParams({ text: TEXT }).toString());
    },
    async workers(seconds) {
        for (const name of ['billing', 'a mailer with a long name'])
            await once(new Worker(new URL(import.meta.url), { name, workerData: seconds }), 'exit');
    },
    garbage(seconds) {
        const kept = new Array(100000).fill(null);
        repeat(seconds, () => allocate(kept));
    },
    wasm(seconds) {
        const { f } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(WASM, 'hex'))).exports;
        repeat(seconds, () => f(1000000));
    },
    deep: (seconds) => nest(3000, seconds),
    nap: (seconds) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000 * seconds),
    async serve() {
        process.stdin.resume().on('end', () => (console.log('ok'), process.exit()));
        console.log('ready');
        for (;;) await setImmediate(spin(0.002));
    },
    // Functions are compiled, optimized, thrown away and moved.
    stress(seconds) {
        const kept = new Array(20000).fill(null);
        repeat(seconds, () => {
            const made = new Function('x', `for (let i = 0; i < 3000; i++) x += ${sink}; return x`);
            kept[sink % 100] = [1, 2.5, 'a', 3].map(made).concat(made);
            allocate(kept);
        });
        console.log('ok');
    },
};

if (isMainThread) workloads[process.argv[2]](Number(process.argv[3]));
else parentPort.postMessage(timed('inWorker', workerData));
