// With -O, hash_mix and score are inlined into run.
use std::collections::HashMap;

#[inline(always)]
fn hash_mix(mut x: u64) -> u64 {
    for _ in 0..40 {
        x = (x ^ x >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
    x
}

#[inline(always)]
fn score<T: Into<u64>>(x: T) -> u64 {
    hash_mix(x.into()) % 1_000_003
}

#[inline(never)]
fn run(count: u32, seed: u32) -> usize {
    let mut scores: Vec<u64> = (0..count).map(|i| score(i + seed)).collect();
    scores.sort_by(|a, b| b.cmp(a));
    let mut seen = HashMap::new();
    for score in scores {
        *seen.entry(score).or_insert(0) += 1;
    }
    seen.len()
}

fn main() {
    let total: usize = (0..22).map(|seed| run(200_000, seed)).sum();
    println!("{}", total);
}
