// `heap.cjs NAME` allocates in one way. An array of 126 numbers takes 1,056 bytes.
const { Session } = require('node:inspector');
const { Worker, isMainThread } = require('node:worker_threads');

const kept = (globalThis.kept = []);

// 52.8 MB, 8 MB and 21 MB stay, and 52.8 MB does not.
const keepSmall = () => kept.push(new Array(126).fill(0));
const keepLarge = () => kept.push(new Array(100000).fill(0));
const keepBuffer = () => kept.push(Buffer.alloc(1 << 20, 1));
const discard = () => new Array(126).fill(0);

function times(count, step) {
    for (let i = 0; i < count; i++) step();
}

const workloads = {
    leak() {
        times(50000, discard);
        globalThis.gc();
        times(10, keepLarge);
        times(20, keepBuffer);
        times(50000, keepSmall);
    },
    // V8 soon makes these arrays in its old space, where no collection comes before they are dead.
    spike() {
        function pileUp() {
            const pile = [];
            for (let i = 0; i < 100000; i++) pile.push(new Array(126).fill(0));
        }
        pileUp();
        globalThis.gc();
    },
    cut() {
        const cutTo = (length, from) => kept.push(Object.assign(new Array(from).fill(0), { length }));
        times(10, function cutLarge() {
            cutTo(10, 500000);
        });
        times(2000, function cutSmall() {
            cutTo(10, 2000);
        });
        times(10000, function cutTiny() {
            cutTo(2, 500);
        });
        times(2000, function empty() {
            cutTo(0, 2000);
        });
        workloads.leak();
        globalThis.gc();
    },
    // The optimizer would allocate both objects as one. 52 MB of them stay.
    siblings() {
        const last = [null];
        const dropped = (i) => ({ a: i, b: i, c: i, d: i, e: i, f: i, g: i, h: i, i, j: i });
        const held = (i) => ({ k: i, l: i, m: i, n: i, o: i, p: i, q: i, r: i, s: i, next: null });
        function both(i) {
            const first = dropped(i);
            const second = held(i);
            last[0] = first;
            second.next = kept[0];
            kept[0] = second;
        }
        for (let i = 0; i < 500000; i++) both(i);
        globalThis.gc();
    },
    // 16 MB and 32 MB, of arrays that take 64 bytes.
    inlined() {
        const once = (i) => [i, i];
        const twice = (i) => [i, i];
        function all(i) {
            kept[0] = once(i);
            kept[1] = twice(i);
            kept[2] = twice(i);
        }
        times(250000, all);
    },
    cacheTag() {
        const v8 = require('node:v8');
        v8.setFlagsFromString('--no-lazy');
        console.log(v8.cachedDataVersionTag());
    },
    burst() {
        const scratch = require(process.argv[3]);
        times(50000, () => (scratch(), keepSmall()));
        globalThis.gc();
    },
    exit: () => process.exit(workloads.leak()),
    serve() {
        process.stdin.resume().on('end', () => (console.log('ok'), process.exit()));
        console.log('ready');
        setInterval(() => times(1000, discard), 5);
    },
    // The event loop never turns.
    serveBusily() {
        const { fd } = process.stdin;
        console.log('ready');
        for (;;) {
            process.getuid();
            times(1000, discard);
            try {
                if (!require('node:fs').readSync(fd, Buffer.alloc(1))) return console.log('ok');
            } catch (error) {
                if (error.code !== 'EAGAIN') throw error;
            }
        }
    },
    worker: () => new Worker(__filename),
    // The workers wait with their heaps until the exit stops it.
    exitBesideWorkers() {
        const code = `require('node:worker_threads').parentPort.postMessage(
            (globalThis.kept = new Array(2e6).fill(0)).length); setInterval(() => {}, 1000)`;
        let missing = 4;
        function onReady() {
            this.unref();
            if (--missing) return;
            const status = require('node:fs').readFileSync('/proc/self/status', 'utf8');
            console.log('resident', 1024 * /RssAnon:\s*(\d+)/.exec(status)[1]);
            if (process.argv[3] === 'called') process.exit();
        }
        times(missing, () => new Worker(code, { eval: true }).on('message', onReady));
    },
    // A worker stops one of its own while the main thread sleeps in its loop's last callback.
    stopBesideSleeper() {
        const code = `const { Worker, workerData: shared } = require('node:worker_threads');
            const sleeps = () => process.resourceUsage().voluntaryContextSwitches;
            Atomics.wait(shared, 0, 0);
            new Worker(\`require('node:worker_threads').parentPort.on('message', () => {})
                .postMessage(0)\`, { eval: true })
                .on('message', async function () {
                    const before = sleeps();
                    await this.terminate();
                    Atomics.store(shared, 1, 1 + sleeps() - before);
                    Atomics.notify(shared, 1);
                })`;
        const shared = new Int32Array(new SharedArrayBuffer(8));
        new Worker(code, { eval: true, workerData: shared }).unref();
        setTimeout(() => {
            Atomics.store(shared, 0, 1);
            Atomics.notify(shared, 0);
            Atomics.wait(shared, 1, 0);
            console.log('sleeps', shared[1]);
        }, 50);
    },
    // shift() moves the starts of arrays, old and young, while the collector moves them too.
    queues() {
        for (let i = 0; i < 20000; i++) {
            kept[i % 3000] = new Array(500).fill(i);
            kept[(i * 7) % kept.length].shift();
            kept[i % 3000].shift();
        }
        console.log(kept.every((queue) => queue[0] === queue.at(-1)));
    },
    ownProfiler() {
        const session = new Session();
        session.connect();
        session.post('HeapProfiler.startSampling');
        times(50000, keepSmall);
        session.post('HeapProfiler.stopSampling', (error, { profile }) =>
            console.log(JSON.stringify(profile).includes('keepSmall')),
        );
        times(10, keepLarge);
    },
};

workloads[isMainThread ? process.argv[2] : 'leak']();
