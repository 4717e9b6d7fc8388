#include "noise.h"

#include "common/macros.h"
#include "compare/statistics.h"

#include <stdbool.h>

const char suite_name[] = "statistics";

#define SERIES(array) ((struct series){array, COUNT_OF(array)})

START_TEST(tails_match_the_printed_tables)
{
    static const struct {
        int freedom;
        double t, tail;
    } table[] = {{1, 12.706, 0.025}, {2, 9.925, 0.005},    {3, 2.353, 0.05}, {7, 4.785, 0.001},
                 {10, 2.228, 0.025}, {120, 3.373, 0.0005}, {5, 0, 0.5}};
    for (size_t i = 0; i < COUNT_OF(table); i++)
        ck_assert_double_eq_tol(student_tail(table[i].t, table[i].freedom) / table[i].tail, 1,
                                2e-3);
    struct estimate estimate = {.standard_error = 2, .freedom = 10};
    ck_assert_double_eq_tol(estimate_margin(&estimate, 0.95), 2 * 2.228, 1e-3);
}
END_TEST

START_TEST(few_runs_get_welchs_test)
{
    const double base[] = {10, 12, 14}, head[] = {20, 24, 28, 32};
    struct estimate estimate = estimate_change(SERIES(base), SERIES(head), 0.1);
    ck_assert_double_eq_tol(estimate.base, 12, 1e-9);
    ck_assert_double_eq_tol(estimate.change, 14, 1e-9);
    ck_assert_double_eq_tol(estimate.standard_error, sqrt(4.0 / 3 + 80.0 / 3 / 4), 1e-9);
    ck_assert_int_eq(estimate.freedom, 4);
}
END_TEST

START_TEST(one_run_says_nothing_of_noise)
{
    const double base[] = {10, 10, 10}, head[] = {1000};
    struct estimate estimate = estimate_change(SERIES(base), SERIES(head), 1);
    ck_assert_double_eq_tol(estimate.change, 990, 1e-9);
    ck_assert_double_eq(estimate_chance(&estimate), 1);
}
END_TEST

START_TEST(counts_that_agree_by_chance_are_not_exact)
{
    const double base[] = {2, 2, 2}, head[] = {3, 3, 3};
    struct estimate estimate = estimate_change(SERIES(base), SERIES(head), 1);
    ck_assert_double_gt(estimate_chance(&estimate), 0.1);
}
END_TEST

START_TEST(pairs_cancel_drift_and_shed_outliers)
{
    double base[12], head[12];
    for (int i = 0; i < 12; i++) {
        base[i] = 100 + 20 * i;
        head[i] = base[i] + 9 + i % 3;
    }
    head[2] = base[5] = head[7] = 5000;
    struct estimate estimate = estimate_change(SERIES(base), SERIES(head), 0.1);
    ck_assert_double_eq_tol(estimate.change, 10, 0.5);
    ck_assert_double_lt(estimate_margin(&estimate, 0.95), 1.5);
}
END_TEST

/* A disturbed run is only ever slower. */
static double next_run(uint64_t *state, double mean, bool has_bursts)
{
    bool is_disturbed = has_bursts && next_uniform(state) < 0.1;
    return mean + 5 * next_normal(state) + (is_disturbed ? 100 * next_uniform(state) : 0);
}

START_TEST(intervals_hold_the_truth_as_often_as_they_claim)
{
    static const size_t counts[][2] = {{3, 3}, {5, 5}, {6, 6}, {12, 12}, {40, 40}, {9, 20}};
    enum { TRIALS = 2000 };
    const size_t *count = counts[_i / 2];
    uint64_t state = _i;
    int held = 0, alarms = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double base[40], head[40];
        for (size_t i = 0; i < COUNT_OF(base); i++) {
            base[i] = next_run(&state, 100, _i % 2);
            head[i] = next_run(&state, 130, _i % 2);
        }
        struct estimate estimate =
            estimate_change((struct series){base, count[0]}, (struct series){head, count[1]}, 0.01);
        estimate.change -= 30;
        held += fabs(estimate.change) <= estimate_margin(&estimate, 0.95);
        alarms += estimate.change > 0 && estimate_chance(&estimate) <= 0.005;
    }
    ck_assert_double_gt((double)held / TRIALS, 0.93);
    ck_assert_double_lt((double)held / TRIALS, 0.985);
    ck_assert_double_lt((double)alarms / TRIALS, 0.012);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, tails_match_the_printed_tables);
    tcase_add_test(tests, few_runs_get_welchs_test);
    tcase_add_test(tests, one_run_says_nothing_of_noise);
    tcase_add_test(tests, counts_that_agree_by_chance_are_not_exact);
    tcase_add_test(tests, pairs_cancel_drift_and_shed_outliers);
    tcase_add_loop_test(tests, intervals_hold_the_truth_as_often_as_they_claim, 0, 12);
}
