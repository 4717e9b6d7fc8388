// What each harness here measures. `load` spends PERCENT of its usual time in checksum.
const percent = Number(process.env.PERCENT);

// Then a round takes 5 ns of CPU time, so that neither the machine's speed nor the JIT compiler's
// progress changes a figure.
const isTimed = Boolean(process.env.CPU_CLOCK);
const batchOf = (rounds) => (isTimed ? 5000 : rounds);
const endOf = (rounds) => isTimed && cpuMilliseconds() + rounds * 5e-6;

function checksum(rounds) {
    const batch = batchOf(rounds);
    const end = endOf(rounds);
    let value = 1;
    do {
        for (let i = 0; i < batch; i++) value = (Math.imul(value, value) + i) | 0;
    } while (isTimed && cpuMilliseconds() < end);
    return value;
}

function parse(rounds) {
    const batch = batchOf(rounds);
    const end = endOf(rounds);
    let value = 2;
    do {
        for (let i = 0; i < batch; i++) value = (Math.imul(value, value) - i) | 0;
    } while (isTimed && cpuMilliseconds() < end);
    return value;
}

function cpuMilliseconds() {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
}

/** With CPU_CLOCK, the clock that a harness is to use, so that a busy machine changes no figure. */
export const clock = isTimed ? { now: cpuMilliseconds } : {};

/** How long a harness is to measure each case. */
export const milliseconds = Number(process.env.CASE_MS ?? 40);

export function load() {
    globalThis.result = parse(10000) + checksum(100 * percent);
}

export function steady() {
    globalThis.result = parse(20000);
}
