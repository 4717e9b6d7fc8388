/* Picks allocations so that their weights add up to the bytes allocated. The stream of bytes is cut
 * into strata of one period, and one random byte of each is picked. A block of a period or more is
 * always picked, and weighs its size. That is unbiased, and less noisy than a Poisson process.
 *
 * Where a stratum ends must never depend on which of its bytes was picked. So a new period waits
 * for the next stratum, which starts after a whole period, or after a block that weighs its size.
 */
#ifndef WICK_HOST_HOOKS_BYTE_SAMPLER_H
#define WICK_HOST_HOOKS_BYTE_SAMPLER_H

#include <stdbool.h>
#include <stdint.h>

enum { FINE_PERIOD_DIVISOR = 8 }; /* the finest period is this part of the one asked for */

/* All zero passes nothing, and must be restarted. */
struct byte_sampler {
    uint64_t until_stop;  /* the picked byte, or else the stratum's end */
    uint64_t after_point; /* the rest of the stratum plus one, or 0 once it is past that byte */
    uint64_t period;
    uint64_t next_period; /* which may be set at any time */
    uint64_t random;
};

static inline uint64_t byte_sampler_random(struct byte_sampler *sampler, uint64_t limit)
{
    uint64_t bits = sampler->random += UINT64_C(0x9e3779b97f4a7c15);
    __uint128_t product = (__uint128_t)bits * (bits ^ UINT64_C(0xe7037ed1a0b428db));
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) % limit;
}

static inline void byte_sampler_restart(struct byte_sampler *sampler, uint64_t period)
{
    sampler->period = sampler->next_period = period;
    sampler->until_stop = 1 + byte_sampler_random(sampler, period);
    sampler->after_point = period - sampler->until_stop + 1;
}

/* The usual case. If it fails, the block must be weighed. */
static inline bool byte_sampler_pass(struct byte_sampler *sampler, uint64_t size)
{
    if (__builtin_expect(size >= sampler->until_stop, false))
        return false;
    sampler->until_stop -= size;
    return true;
}

/* The bytes that the block stands for, or 0. */
static inline uint64_t byte_sampler_weigh(struct byte_sampler *sampler, uint64_t size)
{
    uint64_t weight = 0;
    if (size >= sampler->period) {
        byte_sampler_restart(sampler, sampler->next_period);
        return size;
    }
    while (!byte_sampler_pass(sampler, size)) {
        size -= sampler->until_stop;
        if (sampler->after_point) {
            weight += sampler->period;
            sampler->until_stop = sampler->after_point - 1;
            sampler->after_point = 0;
        } else {
            byte_sampler_restart(sampler, sampler->next_period);
        }
    }
    return weight;
}

/* The same for a block that a runtime picked by a Poisson process, as the JVM and V8 do. Its chance
 * was 1 - exp(-size / period), and libm is not linked. */
static inline uint64_t poisson_weight(uint64_t size, uint64_t period)
{
    double periods = (double)size / (double)period;
    int halvings = 0;
    for (; periods > 0.001; halvings++)
        periods /= 2;
    double chance = periods * (1 - periods / 2);
    while (halvings-- > 0)
        chance *= 2 - chance;
    return (uint64_t)((double)size / chance);
}

/* Keeps so many of a runtime's samples as a longer period would have given. Returns the bytes that
 * this one then stands for, or 0. */
static inline uint64_t byte_sampler_thin(struct byte_sampler *sampler, uint64_t weight,
                                         uint64_t period)
{
    if (weight >= period)
        return weight;
    return byte_sampler_random(sampler, period) < weight ? period : 0;
}

#endif
