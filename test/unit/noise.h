#ifndef WICK_TEST_NOISE_H
#define WICK_TEST_NOISE_H

#include "suite.h"

#include <math.h>

/* Above 0, and up to 1. */
static inline double next_uniform(uint64_t *state)
{
    return ((next_random(state) >> 11) + 1) * 0x1p-53;
}

static inline double next_normal(uint64_t *state)
{
    double radius = sqrt(-2 * log(next_uniform(state)));
    return radius * cos(2 * M_PI * next_uniform(state));
}

#endif
