/* Each NAME_test.c becomes one program: it defines these two, and main.c runs them. */
#ifndef WICK_TEST_SUITE_H
#define WICK_TEST_SUITE_H

#include <check.h>
#include <stdint.h>

#undef fail /* Check's old macro hides the function in common/error.h */

extern const char suite_name[];
void suite_add_tests(TCase *tests);

/* A seeded generator (splitmix64) for property tests. */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

#endif
