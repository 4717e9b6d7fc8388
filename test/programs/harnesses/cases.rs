// Two cases, of which one spends PERCENT of its usual time in checksum.
use criterion::{black_box, criterion_group, criterion_main, Bencher, Criterion};
use std::time::Duration;

extern "C" {
    fn clock() -> std::os::raw::c_long;
}

fn cpu_time() -> Duration {
    Duration::from_micros(unsafe { clock() } as u64)
}

// With CPU_CLOCK, a round takes 10 ns of CPU time, so that the machine's speed and load change no
// figure.
fn measure(bencher: &mut Bencher, rounds: u64) {
    if std::env::var_os("CPU_CLOCK").is_none() {
        return bencher.iter(|| checksum(rounds));
    }
    bencher.iter_custom(|count| {
        let start = cpu_time();
        while cpu_time() - start < Duration::from_nanos(10 * rounds * count) {
            black_box(checksum(1000));
        }
        cpu_time() - start
    })
}

#[inline(never)]
fn checksum(rounds: u64) -> u64 {
    (0..rounds).fold(1, |value: u64, _| black_box(value.wrapping_mul(value) + 1))
}

fn cases(criterion: &mut Criterion) {
    let percent: u64 = std::env::var("PERCENT").unwrap().parse().unwrap();
    criterion.bench_function("load with a name that needs a line of its own", |bencher| {
        measure(bencher, 100 * percent)
    });
    criterion.bench_function("steady", |bencher| measure(bencher, 10000));
}

fn brief() -> Criterion {
    let time = Duration::from_millis(50);
    Criterion::default().sample_size(10).nresamples(1001).warm_up_time(time).measurement_time(time)
}

criterion_group!(name = all; config = brief(); targets = cases);
criterion_main!(all);
