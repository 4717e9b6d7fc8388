// Two cases, of which one spends PERCENT of its usual time in checksum.
use criterion::{black_box, criterion_group, criterion_main, Criterion};

#[inline(never)]
fn checksum(rounds: u64) -> u64 {
    (0..rounds).fold(1, |value: u64, _| black_box(value.wrapping_mul(value) + 1))
}

fn cases(criterion: &mut Criterion) {
    let percent: u64 = std::env::var("PERCENT").unwrap().parse().unwrap();
    criterion.bench_function("load with a name that needs a line of its own", |bencher| {
        bencher.iter(|| checksum(100 * percent))
    });
    criterion.bench_function("steady", |bencher| bencher.iter(|| checksum(10000)));
}

fn brief() -> Criterion {
    let time = std::time::Duration::from_millis(50);
    Criterion::default().sample_size(10).nresamples(1001).warm_up_time(time).measurement_time(time)
}

criterion_group!(name = all; config = brief(); targets = cases);
criterion_main!(all);
