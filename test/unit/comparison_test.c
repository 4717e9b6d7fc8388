/* How often the verdict is right, on seeded runs of an imagined program. */
#include "noise.h"

#include "common/macros.h"
#include "compare/comparison.h"

#include <stdio.h>

const char suite_name[] = "comparison";

enum { TRIALS = 100, TIMER_TRIALS = 20, SAMPLES = 4000, FUNCTIONS = 40 };

/* The first function has a fifth of the time, and the others ever less. */
struct model {
    int runs, samples;                  /* of a side, and in a run */
    double first_factor, others_factor; /* head's time over base's */
    double run_noise;                   /* of a whole run */
    double function_noise;              /* on top of the noise of sampling */
    double drift;                       /* of the machine's speed, from pair to pair */
    double burst_chance;                /* of a run that takes up to twice as long */
};

struct outcomes {
    int verdicts[3];
    int first_named, painted;
};

static struct profile *make_run(const struct model *model, enum side side, double speed,
                                uint64_t *state)
{
    struct profile *profile = profile_new();
    speed *= exp(model->run_noise * next_normal(state));
    if (next_uniform(state) < model->burst_chance)
        speed *= 1 + next_uniform(state);
    stack_id main = profile_add_stack(profile, 0, profile_add_named_frame(profile, "main", 0));
    for (int i = 0; i < FUNCTIONS; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%d", i);
        double share = i ? 0.08 * pow(0.9, i - 1) : 0.2;
        double factor = side == BASE ? 1 : i ? model->others_factor : model->first_factor;
        double mean = model->samples * share * factor * speed *
                      exp(model->function_noise * next_normal(state));
        int64_t count = lround(mean + sqrt(mean) * next_normal(state));
        stack_id stack =
            profile_add_stack(profile, main, profile_add_named_frame(profile, name, 0));
        if (count > 0)
            profile_add_sample(profile, first_metric(profile),
                               (struct sample){stack, 0, 0, count * NS_PER_MS, count});
    }
    return profile;
}

/* Returns false, and notes nothing, if it is worth making more runs and may_go_on is set. */
static bool note_outcome(struct outcomes *outcomes, const struct runs *runs, bool is_repeated,
                         bool may_go_on)
{
    struct comparison comparison =
        comparison_of(runs, (struct comparison_rules){.limit = 0.05, .is_repeated = is_repeated});
    if (may_go_on && !comparison.is_settled) {
        comparison_free(&comparison);
        return false;
    }
    const struct profile *profile = comparison.matched.profile;
    const struct finding *first = comparison.functions.items;
    const char *name = profile_string(profile, profile_function(profile, first->function)->name);
    outcomes->verdicts[comparison.verdict]++;
    outcomes->first_named += first->trend == TREND_REGRESSED && strcmp(name, "f0") == 0;
    vector_each (finding, &comparison.functions)
        outcomes->painted += finding->trend == TREND_REGRESSED || finding->trend == TREND_GREW;
    comparison_free(&comparison);
    return true;
}

/* With is_repeated it stops early, as wick compare does without --runs. */
static struct outcomes try_runs(struct model model, int trials, bool is_repeated)
{
    struct outcomes outcomes = {0};
    uint64_t state = 1;
    for (int trial = 0; trial < trials; trial++) {
        struct runs runs = {0};
        struct error error;
        double speed = 1;
        for (int run = 1, look = is_repeated ? comparison_next_look(0) : 0;; run++) {
            speed *= exp(model.drift * next_normal(&state));
            for (enum side side = BASE; side < SIDES; side++)
                if (runs_add(&runs, side, make_run(&model, side, speed, &state), "", &error) < 0)
                    ck_abort_msg("%s", error.message);
            if ((run == look || run == model.runs) &&
                note_outcome(&outcomes, &runs, is_repeated, run < model.runs))
                break;
            look = run == look ? (int)comparison_next_look(look) : look;
        }
        runs_free(&runs);
    }
    return outcomes;
}

static struct outcomes try_model(struct model model)
{
    return try_runs(model, TRIALS, false);
}

START_TEST(identical_builds_pass)
{
    struct outcomes outcomes = try_model((struct model){12, SAMPLES, 1, 1, 0.02, 0.01, 0.05, 0});
    ck_assert_int_ge(outcomes.verdicts[VERDICT_PASS], 90);
    ck_assert_int_le(outcomes.painted, 1);
}
END_TEST

static const struct model noisy_models[] = {
    {2, SAMPLES, 1, 1, 0.05, 0.05, 0, 0},      {3, SAMPLES, 1, 1, 0.05, 0.2, 0, 0},
    {6, SAMPLES, 1, 1, 0.2, 0, 0.2, 0},        {12, SAMPLES, 1, 1, 0.02, 0.3, 0, 0},
    {12, SAMPLES, 1, 1, 0.05, 0.05, 0.1, 0.3},
};

START_TEST(no_noise_raises_false_alarms)
{
    ck_assert_int_le(try_model(noisy_models[_i]).verdicts[VERDICT_REGRESSION], 2);
}
END_TEST

START_TEST(a_slower_function_is_named_despite_drift)
{
    ck_assert_int_ge(
        try_model((struct model){12, SAMPLES, 1.15, 1, 0.01, 0.01, 0.05, 0.02}).first_named, 90);
}
END_TEST

START_TEST(a_regression_that_noise_hides_does_not_pass)
{
    struct outcomes outcomes = try_model((struct model){6, SAMPLES, 1.1, 1.1, 0.15, 0, 0, 0});
    ck_assert_int_le(outcomes.verdicts[VERDICT_PASS], 5);
}
END_TEST

START_TEST(the_total_shows_what_no_share_would)
{
    struct outcomes outcomes = try_model((struct model){12, SAMPLES, 1.1, 1.1, 0.02, 0.1, 0, 0});
    ck_assert_int_ge(outcomes.verdicts[VERDICT_REGRESSION], 90);
}
END_TEST

START_TEST(a_share_that_grew_because_others_shrank_is_no_regression)
{
    struct outcomes outcomes = try_model((struct model){12, SAMPLES, 1, 0.5, 0.02, 0.01, 0, 0});
    ck_assert_int_ge(outcomes.verdicts[VERDICT_PASS], 95);
}
END_TEST

START_TEST(growth_within_the_limit_passes)
{
    struct outcomes outcomes = try_model((struct model){30, SAMPLES, 1.02, 1, 0.005, 0.005, 0, 0});
    ck_assert_int_ge(outcomes.verdicts[VERDICT_PASS], 90);
}
END_TEST

/* Two minutes of timers at 250 Hz, on a quiet machine and on a busy one. */
static const struct model timer_models[] = {
    {60, 250, 1, 1, 0.01, 0.01, 0, 0},
    {60, 250, 1, 1, 0.15, 0.03, 0.02, 0.1},
};

static struct outcomes try_timers(int index, double first_factor, double others_factor)
{
    struct model model = timer_models[index];
    model.first_factor = first_factor;
    model.others_factor = others_factor;
    return try_runs(model, TIMER_TRIALS, true);
}

START_TEST(timers_do_not_pass_a_function_that_is_a_tenth_slower)
{
    ck_assert_int_le(try_timers(_i, 1.1, 1).verdicts[VERDICT_PASS], 1);
}
END_TEST

START_TEST(timers_find_a_function_that_is_a_fifth_slower)
{
    static const int least_named[] = {19, 16};
    struct outcomes outcomes = try_timers(_i, 1.2, 1);
    ck_assert_int_eq(outcomes.verdicts[VERDICT_PASS], 0);
    ck_assert_int_ge(outcomes.first_named, least_named[_i]);
}
END_TEST

START_TEST(others_that_got_a_little_faster_are_not_taken_for_noise)
{
    ck_assert_int_le(try_timers(1, 1, 0.92).verdicts[VERDICT_REGRESSION], 1);
}
END_TEST

START_TEST(no_function_matters_if_both_sides_are_empty)
{
    struct runs runs = {0};
    struct error error;
    uint64_t state = 1;
    for (int run = 0; run < 3 * SIDES; run++) {
        struct profile *profile = make_run(&(struct model){0}, run % SIDES, 1, &state);
        ck_assert_int_eq(runs_add(&runs, run % SIDES, profile, "", &error), 0);
    }
    struct comparison comparison = comparison_of(&runs, (struct comparison_rules){.limit = 0.05});
    ck_assert_uint_eq(comparison.functions.count, 0);
    comparison_free(&comparison);
    runs_free(&runs);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, no_function_matters_if_both_sides_are_empty);
    tcase_add_loop_test(tests, timers_do_not_pass_a_function_that_is_a_tenth_slower, 0,
                        COUNT_OF(timer_models));
    tcase_add_loop_test(tests, timers_find_a_function_that_is_a_fifth_slower, 0,
                        COUNT_OF(timer_models));
    tcase_add_test(tests, others_that_got_a_little_faster_are_not_taken_for_noise);
    tcase_add_test(tests, identical_builds_pass);
    tcase_add_loop_test(tests, no_noise_raises_false_alarms, 0, COUNT_OF(noisy_models));
    tcase_add_test(tests, a_slower_function_is_named_despite_drift);
    tcase_add_test(tests, a_regression_that_noise_hides_does_not_pass);
    tcase_add_test(tests, the_total_shows_what_no_share_would);
    tcase_add_test(tests, a_share_that_grew_because_others_shrank_is_no_regression);
    tcase_add_test(tests, growth_within_the_limit_passes);
}
