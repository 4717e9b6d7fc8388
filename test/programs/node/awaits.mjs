// `awaits.mjs SECONDS` runs many tasks at once. Each way to wait has functions of its own, so a
// caller from another task shows: `viaX` awaits `inX`, which works after it was resumed.
import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate as turn } from 'node:timers/promises';
import { deflateSync } from 'node:zlib';

const TEXT = Array.from({ length: 1000 }, (_, i) => (i * i) % 7919).join(' ');
const never = () => new Promise(() => {});
const fail = () => Promise.reject(new Error());
const kept = new Array(2000).fill(null);
let sink = 0;

function work() {
    for (let i = 0; i < 20000; i++) sink = (sink * 7 + i) % 10007;
    for (let i = 0; i < 200; i++) kept[(sink + i) % kept.length] = [i, sink];
}

async function inAwait() { await turn(); work(); }
async function inAll() { await turn(); work(); }
async function inAllSettled() { await turn(); work(); }
async function inAny() { await turn(); work(); }
async function inRace() { await turn(); work(); }
async function inThen() { await turn(); work(); }
async function inReturned() { await turn(); work(); }
async function inCaught() { try { await turn().then(fail); } catch { work(); } }
async function inStorage() { await turn(); work(); }
async function inNative() { await turn(); deflateSync(TEXT); }
async function* inGenerator() { await turn(); work(); yield 1; }
async function inRelay() { await turn(); work(); }
async function* relay() { yield await inRelay(); }
async function inTwice() { await turn(); work(); }
async function inLoser() { await turn(); work(); }
async function inByHand() { await turn(); work(); }
async function inCycle() { await turn(); work(); }
async function inDeep() { await turn(); work(); }
const returns = async () => inReturned();
const descend = async (depth) => await (depth ? descend(depth - 1) : inDeep());
const storage = new AsyncLocalStorage();

const ways = {
    async viaAwait() {
        await null;
        await inAwait(); // awaits
        await null;
    },
    async viaAll() { await Promise.all([turn(), inAll()]); },
    async viaAllSettled() { await Promise.allSettled([inAllSettled(), turn()]); },
    async viaAny() { await Promise.any([never(), inAny()]); },
    async viaRace() { await Promise.race([never(), inRace()]); },
    async viaThen() { await inThen().then(Number).catch(() => {}).finally(() => {}); },
    async viaReturned() { await returns(); },
    async viaCaught() { await inCaught(); },
    async viaStorage() { await (process.argv[3] ? storage.run(1, inStorage) : inStorage()); },
    async viaNative() { await inNative(); },
    async viaGenerator() { for await (const one of inGenerator()) sink += one; },
    async viaRelay() { for await (const one of relay()) kept[0] = one; },
    async viaDeep() { await descend(600); },

    // None of these has one caller that waits.
    async viaTwice() {
        const shared = inTwice();
        await Promise.all([(async () => await shared)(), (async () => await shared)()]);
    },
    async viaLoser() { await Promise.race([null, inLoser()]); await turn(); },
    async viaByHand() { await new Promise((resolve) => inByHand().then(() => resolve())); },
    async viaCycle() {
        const stuck = (async () => { await null; await Promise.all([inCycle(), stuck]); })();
        await turn();
    },
};

async function task(way) {
    const spent = () => process.cpuUsage().user / 1e6;
    for (const end = spent() + Number(process.argv[2]); spent() < end; ) await way();
}

async function main() {
    await Promise.all([...Object.values(ways), ...Object.values(ways)].map(task));
    console.log('ok');
}

main();
