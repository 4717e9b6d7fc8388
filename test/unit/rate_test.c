#include "suite.h"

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

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, few_long_threads_get_the_recordings_level);
    tcase_add_test(tests, many_short_threads_bring_the_full_rate_back);
    tcase_add_loop_test(tests, tails_stay_a_small_share_and_the_level_does_not_swing, 0, 40);
}
