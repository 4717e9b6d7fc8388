/* The verdict on elapsed time, where the time queued for a CPU tells another story. */
#include "suite.h"

#include "common/macros.h"
#include "compare/comparison.h"

const char suite_name[] = "resources";

enum { RUNS = 4 };

/* In every row the time without queueing triples, from 100 ms. */
static const struct {
    double elapsed_ms[SIDES][RUNS];
    enum verdict verdict;
} rows[] = {
    {{{101, 102, 101, 103}, {302, 301, 304, 301}}, VERDICT_REGRESSION},
    {{{900, 200, 700, 300}, {400, 800, 350, 500}}, VERDICT_TOO_NOISY},
    {{{400, 401, 400, 402}, {401, 400, 402, 400}}, VERDICT_PASS},
};

START_TEST(a_clear_growth_passes_only_if_the_plain_time_rules_it_out)
{
    struct runs runs = {0};
    struct error error;
    for (int run = 0; run < RUNS; run++) {
        for (enum side side = BASE; side < SIDES; side++) {
            struct profile *profile = profile_new();
            frame_id frame = profile_add_named_frame(profile, "work", FUNCTION_NATIVE);
            profile_add_sample(
                profile, first_metric(profile),
                (struct sample){profile_add_stack(profile, 0, frame), 0, 0, 90 * NS_PER_MS, 900});
            double unqueued_ms = (side == HEAD ? 300 : 100) + run % 2;
            vector_push(&profile->figures,
                        (struct figure){FIGURE_UNQUEUED, 0, unqueued_ms * NS_PER_MS});
            vector_push(
                &profile->figures,
                (struct figure){FIGURE_ELAPSED, 0, rows[_i].elapsed_ms[side][run] * NS_PER_MS});
            ck_assert_int_eq(runs_add(&runs, side, profile, "", &error), 0);
        }
    }
    struct comparison comparison = comparison_of(&runs, (struct comparison_rules){.limit = 0.2});
    ck_assert_int_eq(comparison.verdict, rows[_i].verdict);
    comparison_free(&comparison);
    runs_free(&runs);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_clear_growth_passes_only_if_the_plain_time_rules_it_out, 0,
                        COUNT_OF(rows));
}
