#include "suite.h"

#include "aggregate/accounting/ledger.h"
#include "common/macros.h"
#include "profile/coverage.h"

const char suite_name[] = "ledger";

enum { USER, KERNEL, KINDS };

/* Settles so many perf ticks of 1 ms and timer ticks of 4 ms against a budget. In microseconds. */
static struct coverage settle(int perf_ticks, int timer_ticks, int budget_ms, int64_t given[KINDS])
{
    struct profile *profile = profile_new();
    struct ledger ledger = {.budget_ns = budget_ms * NS_PER_MS};
    stack_id stacks[KINDS];
    for (int kind = 0; kind < KINDS; kind++)
        stacks[kind] = profile_add_stack(
            profile, 0,
            profile_add_named_frame(profile, kind ? "kernel" : "user", FUNCTION_NATIVE));
    for (int i = 0; i < perf_ticks; i++)
        ledger_add(&ledger, (struct sample){stacks[USER], 0, 0, NS_PER_MS, 1}, true);
    for (int i = 0; i < timer_ticks; i++)
        ledger_add(&ledger, (struct sample){stacks[KERNEL], 0, 0, 4 * NS_PER_MS, 1}, false);
    ledger_close(&ledger, profile);

    given[USER] = given[KERNEL] = 0;
    for (uint32_t i = 0; i < first_metric(profile)->samples.count; i++)
        for (int kind = 0; kind < KINDS; kind++)
            if (metric_sample(first_metric(profile), i)->stack == stacks[kind])
                given[kind] += (metric_sample(first_metric(profile), i)->value + 500) / NS_PER_US;
    struct coverage coverage = profile_coverage(profile, first_metric(profile));
    profile_free(profile);
    return coverage;
}

START_TEST(timer_ticks_cover_what_perf_ticks_leave)
{
    int64_t given[KINDS];
    ck_assert_int_eq(settle(70, 5, 100, given).unsampled, 0);
    ck_assert_int_eq(given[USER], 70000);
    ck_assert_int_eq(given[KERNEL], 30000);
}
END_TEST

START_TEST(time_that_no_tick_can_explain_is_unsampled)
{
    int64_t given[KINDS];
    ck_assert_int_eq(settle(50, 1, 100, given).unsampled, 42 * NS_PER_MS);
    ck_assert_int_eq(given[KERNEL], 8000);
}
END_TEST

START_TEST(a_long_unexplained_stretch_is_not_carried_to_later_samples)
{
    struct profile *profile = profile_new();
    struct ledger ledger = {.budget_ns = 301 * NS_PER_MS};
    ledger_add(&ledger, (struct sample){.value = NS_PER_MS, .count = 1}, true);
    ledger_settle(&ledger, profile);
    ck_assert_int_eq(ledger.budget_ns, 0);
    ck_assert_int_eq(profile_coverage(profile, first_metric(profile)).unsampled, 300 * NS_PER_MS);
    ledger_close(&ledger, profile);
    profile_free(profile);
}
END_TEST

/* 25 timer ticks of 4 ms, each with a reading of the clock, and then the thread ends. */
static int64_t unsampled_after_tail(int tail_ms)
{
    struct profile *profile = profile_new();
    struct ledger ledger = {0};
    for (int i = 0; i < 25; i++) {
        ledger_add(&ledger, (struct sample){.value = 4 * NS_PER_MS, .count = 1}, false);
        ledger_spend(&ledger, profile, 4 * NS_PER_MS, 4 * NS_PER_MS, true);
    }
    ledger_spend(&ledger, profile, tail_ms * NS_PER_MS, 0, true);
    ledger_close(&ledger, profile);
    int64_t unsampled_ns = profile_coverage(profile, first_metric(profile)).unsampled;
    profile_free(profile);
    return unsampled_ns;
}

START_TEST(no_sample_is_stretched_over_a_gap)
{
    ck_assert_int_eq(unsampled_after_tail(5), 0);
    ck_assert_int_eq(unsampled_after_tail(350), 350 * NS_PER_MS);
}
END_TEST

static bool fits_alone(int perf_ms, int timer_ms, int budget_ms)
{
    struct ledger ledger = {.budget_ns = budget_ms * NS_PER_MS};
    ledger_add(&ledger, (struct sample){.stack = 1, .value = perf_ms * NS_PER_MS}, true);
    ledger_add(&ledger, (struct sample){.stack = 2, .value = timer_ms * NS_PER_MS}, false);
    bool fits = ledger_fits_alone(&ledger);
    vector_free(&ledger.entries);
    return fits;
}

START_TEST(a_thread_keeps_its_own_time_if_its_samples_can_explain_it)
{
    ck_assert(fits_alone(30, 12, 50));
    ck_assert(fits_alone(0, 24, 50));
    ck_assert(!fits_alone(0, 4, 3));
    ck_assert(!fits_alone(30, 4, 50));
    ck_assert(!fits_alone(49, 8, 50));
}
END_TEST

START_TEST(the_total_is_always_the_budget)
{
    uint64_t seed = 7;
    int64_t given[KINDS];
    for (int round = 0; round < 300; round++) {
        int budget_ms = next_random(&seed) % 200, perf_ticks = next_random(&seed) % 200;
        int64_t total = settle(perf_ticks, next_random(&seed) % 40, budget_ms, given).total;
        ck_assert_int_le(total, budget_ms * NS_PER_MS);
        ck_assert_int_ge(total, budget_ms * NS_PER_MS - NS_PER_US);
    }
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, timer_ticks_cover_what_perf_ticks_leave);
    tcase_add_test(tests, time_that_no_tick_can_explain_is_unsampled);
    tcase_add_test(tests, a_long_unexplained_stretch_is_not_carried_to_later_samples);
    tcase_add_test(tests, no_sample_is_stretched_over_a_gap);
    tcase_add_test(tests, a_thread_keeps_its_own_time_if_its_samples_can_explain_it);
    tcase_add_test(tests, the_total_is_always_the_budget);
}
