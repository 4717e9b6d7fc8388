// What each harness here measures. `load` spends PERCENT of its usual time in checksum.
const percent = Number(process.env.PERCENT);

function checksum(rounds) {
    let value = 1;
    for (let i = 0; i < rounds; i++) value = (Math.imul(value, value) + i) | 0;
    return value;
}

function parse(rounds) {
    let value = 2;
    for (let i = 0; i < rounds; i++) value = (Math.imul(value, value) - i) | 0;
    return value;
}

function cpuMilliseconds() {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
}

/** With CPU_CLOCK, the clock that a harness is to use, so that a busy machine changes no figure. */
export const clock = process.env.CPU_CLOCK ? { now: cpuMilliseconds } : {};

/** How long a harness is to measure each case. */
export const milliseconds = Number(process.env.CASE_MS ?? 40);

export function load() {
    globalThis.result = parse(10000) + checksum(100 * percent);
}

export function steady() {
    globalThis.result = parse(20000);
}
