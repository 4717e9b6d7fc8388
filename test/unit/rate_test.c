#include "suite.h"

#include "collect/cadence.h"
#include "collect/rate.h"

const char suite_name[] = "rate";

static const struct rate slowest = {.own_interval_ns = NS_PER_MS, .level = RATE_LEVELS - 1};

START_TEST(few_long_threads_get_the_recordings_level)
{
    ck_assert_uint_eq(rate_level_outside(&slowest, 0, 10 * NS_PER_S, 8), RATE_LEVELS - 1);
    struct rate early = {.own_interval_ns = NS_PER_MS, .level = 2};
    ck_assert_uint_eq(rate_level_outside(&early, 0, 10 * NS_PER_S, 8), 2);
}
END_TEST

START_TEST(many_short_threads_bring_the_full_rate_back)
{
    ck_assert_uint_eq(rate_level_outside(&slowest, RATE_LEVELS - 1, 10 * NS_PER_S, 1000), 0);
}
END_TEST

START_TEST(tails_stay_a_small_share_and_the_level_does_not_swing)
{
    uint64_t seed = _i;
    int64_t sampled_ns = (int64_t)(next_random(&seed) % 20000) * NS_PER_MS;
    int64_t tails = (int64_t)(next_random(&seed) % 100);
    uint32_t level = rate_level_outside(&slowest, 0, sampled_ns, tails);
    if (level)
        ck_assert_int_le(tails * rate_interval_ns(NS_PER_MS, level) / 2, sampled_ns / 50);
    ck_assert_uint_eq(rate_level_outside(&slowest, level, sampled_ns * 9 / 10, tails), level);
}
END_TEST

/* Returns the time of the last. */
static int64_t arrive(struct cadence *cadence, int count, int64_t gap_ns)
{
    int64_t now_ns = NS_PER_S;
    while (count--)
        cadence_count_arrival(cadence, now_ns += gap_ns);
    return now_ns;
}

START_TEST(only_a_lasting_crowd_of_processes_waits_for_the_collector)
{
    struct cadence build = {0}, burst = {0}, crowd = {0};
    ck_assert_int_eq(cadence_deaf_ms(&build, arrive(&build, 10000, 5 * NS_PER_MS)), 0);
    ck_assert_int_eq(cadence_deaf_ms(&burst, arrive(&burst, 100, 0)), 0);
    int64_t last_ns = arrive(&crowd, 200, NS_PER_MS);
    ck_assert_int_gt(cadence_deaf_ms(&crowd, last_ns), 0);
    ck_assert_int_eq(cadence_deaf_ms(&crowd, last_ns + 10 * NS_PER_MS), 0);
}
END_TEST

START_TEST(a_round_period_drifts_against_the_schedulers_tick)
{
    static const int64_t chosen_us[] = {100, 250, 500, 1000, 2000, 4000, 10000};
    int64_t interval_ns = chosen_us[_i] * NS_PER_US, tick_ns = 4 * NS_PER_MS;
    int64_t period_ns = rate_perf_period_ns(interval_ns, 0);
    int64_t drift_per_tick_ns = MAX(tick_ns / interval_ns, 1) * (interval_ns - period_ns);
    ck_assert_int_ge(drift_per_tick_ns, 10 * NS_PER_US);
    ck_assert_int_gt(period_ns, interval_ns * 995 / 1000);
    ck_assert_int_eq(rate_perf_period_ns(997 * NS_PER_US, 0), 997 * NS_PER_US);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_round_period_drifts_against_the_schedulers_tick, 0, 7);
    tcase_add_test(tests, few_long_threads_get_the_recordings_level);
    tcase_add_test(tests, many_short_threads_bring_the_full_rate_back);
    tcase_add_test(tests, only_a_lasting_crowd_of_processes_waits_for_the_collector);
    tcase_add_loop_test(tests, tails_stay_a_small_share_and_the_level_does_not_swing, 0, 40);
}
