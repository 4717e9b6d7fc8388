#include "suite.h"

#include "collect/steadiness.h"

#include <stdlib.h>

const char suite_name[] = "steadiness";

static const double rates[] = {10, 50, 250, 1000};

/* Returns after how many looks a thread counts as steady, or 0. A thread that is late skips ten
 * wake-ups. */
static int looks_until_steady(unsigned short *seed, double rate, bool is_random, double late_share,
                              int looks)
{
    struct steadiness steadiness = {0};
    double next = erand48(seed) / rate;
    for (int look = 1; look <= looks; look++) {
        double seconds = 0.4 + erand48(seed) / 10, wakeups = 0;
        next += erand48(seed) < late_share ? 10 / rate : 0;
        for (; next < seconds; wakeups++)
            next += (is_random ? -log(1 - erand48(seed)) : 1) / rate;
        next -= seconds;
        if (steadiness_add(&steadiness, wakeups, seconds))
            return look;
    }
    return 0;
}

START_TEST(a_loop_is_found_in_seconds_and_on_a_busy_machine_too)
{
    unsigned short seed[3] = {1};
    for (int i = 0; i < 100; i++) {
        ck_assert_int_gt(looks_until_steady(seed, rates[_i], false, 0, _i ? 12 : 20), 0);
        ck_assert_int_gt(looks_until_steady(seed, rates[_i], false, 0.15, 100), 0);
    }
}
END_TEST

START_TEST(threads_that_wake_at_random_for_minutes_are_hardly_ever_taken_for_loops)
{
    unsigned short seed[3] = {2};
    int taken = 0;
    for (int i = 0; i < 100; i++)
        taken += looks_until_steady(seed, rates[_i], true, 0, 300) > 0;
    ck_assert_int_le(taken, 2);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_loop_is_found_in_seconds_and_on_a_busy_machine_too, 0, 4);
    tcase_add_loop_test(
        tests, threads_that_wake_at_random_for_minutes_are_hardly_ever_taken_for_loops, 0, 3);
}
