#include "suite.h"

#include "util/rounding.h"

#include <stdlib.h>

const char suite_name[] = "rounding";

START_TEST(sums_hold_in_order_and_by_group)
{
    enum { MAX_COUNT = 3000, GROUPS = 17 };
    uint64_t seed = _i;
    size_t count = next_random(&seed) % (_i % 2 ? MAX_COUNT : 5);
    int64_t step = 1 + next_random(&seed) % 1000000, values[MAX_COUNT], rounded[MAX_COUNT];
    uint32_t groups[MAX_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        rounded[i] = values[i] = _i % 3 ? (int64_t)next_random(&seed) & 0x1fffff : step / 2;
        groups[i] = _i % 5 ? next_random(&seed) % GROUPS : i % 2;
    }
    round_together(rounded, groups, count, step);

    int64_t excess = 0, group_excess[GROUPS] = {0};
    for (size_t i = 0; i < count; i++) {
        int64_t error = rounded[i] * step - values[i];
        excess += error;
        group_excess[groups[i]] += error;
        ck_assert(labs(error) < step && labs(excess) < step);
    }
    ck_assert_int_le(2 * labs(excess), step);
    for (int group = 0; group < GROUPS; group++)
        ck_assert_int_lt(labs(group_excess[group]), 2 * step);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, sums_hold_in_order_and_by_group, 0, 60);
}
