/* The judgement of control runs, on seeded runs of an imagined program, and the search for a --per.
 */
#include "noise.h"

#include "common/macros.h"
#include "compare/control.h"
#include "compare/per_count.h"
#include "compare/per_patterns.h"

const char suite_name[] = "control";

enum { TRIALS = 100, FUNCTIONS = 12, PLAIN_RUNS = 8, SAMPLES = 2000, FACTOR = 3 };

struct model {
    double timed_share; /* of the function "timed" */
    double run_noise;
    double slowed_cost; /* of fixed work in a slowed run, as when a competitor shares its core */
    bool is_inlined;    /* in a slowed run, "timed" is fixed work that has moved to its caller */
    double load_noise;  /* of the share of a CPU that a run gets on a busy machine; 0 if quiet */
    double fast_cost;   /* of any work in a third of the runs; 0 if the host has one speed */
};

static void add_time(struct profile *profile, stack_id stack, double mean, uint64_t *state)
{
    int64_t count = lround(mean + sqrt(mean) * next_normal(state));
    if (count > 0)
        profile_add_sample(profile, first_metric(profile),
                           (struct sample){stack, 0, 0, count * NS_PER_MS, count});
}

static stack_id call(struct profile *profile, stack_id caller, const char *name)
{
    return profile_add_stack(profile, caller,
                             profile_add_named_frame(profile, name, FUNCTION_JAVASCRIPT));
}

static void add_run(struct control *control, struct model model, bool is_slowed, uint64_t *state)
{
    struct profile *profile = profile_new();
    double samples = SAMPLES * exp(model.run_noise * next_normal(state));
    if (model.fast_cost && next_normal(state) > 0.43)
        samples *= model.fast_cost;
    double cost = is_slowed ? model.slowed_cost : 1, timed = samples * model.timed_share;
    double share = model.load_noise ? fmin(exp(model.load_noise * next_normal(state)) / 8, 1) : 1;
    double elapsed_ms = timed + (samples - timed) * (is_slowed ? FACTOR : 1) / share;
    vector_push(&profile->figures, (struct figure){FIGURE_ELAPSED, 0, elapsed_ms * NS_PER_MS});
    vector_push(&profile->figures,
                (struct figure){FIGURE_UNQUEUED, 0, share * elapsed_ms * NS_PER_MS});
    double fixed = samples - timed;
    timed *= share;
    stack_id main = call(profile, 0, "main");
    for (int i = 0; i < FUNCTIONS; i++)
        add_time(profile, call(profile, main, (char[]){'a' + i, '\0'}), cost * fixed / FUNCTIONS,
                 state);
    if (is_slowed && model.is_inlined)
        add_time(profile, main, cost * timed, state);
    else
        add_time(profile, call(profile, main, "timed"), timed / (is_slowed ? FACTOR : 1), state);
    if (is_slowed)
        control_add_slowed(control, profile, FACTOR);
    else
        control_add_plain(control, profile);
    profile_free(profile);
}

struct outcomes {
    int refused, named, repeated, slowed_runs;
};

static struct outcomes try_model(struct model model)
{
    struct outcomes outcomes = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t state = trial + 1; /* so that no trial depends on the judging of another */
        struct control control = control_new();
        struct control_finding finding = {0};
        for (int run = 1; run < PLAIN_RUNS; run++)
            add_run(&control, model, false, &state);
        while (!finding.is_settled) {
            add_run(&control, model, false, &state);
            add_run(&control, model, true, &state);
            finding = control_judge(&control);
        }
        outcomes.slowed_runs += (int)control.slowed_count;
        outcomes.repeated += control.slowed_count > 1;
        outcomes.refused += finding.result.timed > 0;
        outcomes.named += finding.function && strcmp(finding.function, "timed") == 0;
        control_free(&control);
    }
    return outcomes;
}

static const struct model fixed_models[] = {{0, 0.01, 1, false, 0, 0},
                                            {0, 0.1, 1, false, 0, 0},
                                            {0, 0.25, 1, false, 0, 0},
                                            {0.3, 0.03, 1, true, 0, 0}};

START_TEST(fixed_work_is_not_refused_and_seldom_needs_a_second_run)
{
    struct outcomes outcomes = try_model(fixed_models[_i]);
    ck_assert_int_eq(outcomes.refused, 0);
    bool is_noisy = fixed_models[_i].run_noise > 0.2;
    ck_assert_int_le(outcomes.repeated, is_noisy ? TRIALS / 5 : TRIALS / 20);
    ck_assert_int_le(outcomes.slowed_runs, TRIALS * (is_noisy ? 1.4 : 1.1));
}
END_TEST

static const struct model timed_models[] = {{1, 0.1, 1, false, 0, 0},
                                            {0.3, 0.1, 1, false, 0, 0},
                                            {0.1, 0.05, 1, false, 0, 0},
                                            {0.2, 0.03, 1.3, false, 0, 0}};

START_TEST(a_timed_part_is_refused_by_name)
{
    ck_assert_int_eq(try_model(timed_models[_i]).named, TRIALS);
}
END_TEST

/* A line of main calls one function from so many addresses, which start at the given one. */
static void add_calls(struct profile *profile, struct frame place, int calls, double share,
                      uint64_t *state)
{
    place.function =
        profile_frame(profile, profile_add_named_frame(profile, "main", FUNCTION_NATIVE))->function;
    for (int i = 0; i < calls; i++, place.elf_address++) {
        stack_id caller = profile_add_stack(profile, 0, profile_add_frame(profile, place));
        add_time(profile, call(profile, caller, "work"), SAMPLES * share / calls, state);
    }
}

/* A warm-up, and then a loop that runs for a set time. Only the plain runs may have lines. */
static const struct warmed_loop {
    uint32_t warm_up_line, line;
    int calls;
    bool has_lines_when_slowed;
} warmed_loops[] = {{0, 0, 1, true}, {1, 1, 1, true}, {2, 2, 1, false}, {1, 2, 8, true}};

static void add_warmed_run(struct control *control, struct warmed_loop loop, bool is_slowed,
                           uint64_t *state)
{
    struct profile *profile = profile_new();
    if (is_slowed && !loop.has_lines_when_slowed)
        loop.warm_up_line = loop.line = 0;
    add_calls(profile, (struct frame){.line = loop.warm_up_line, .elf_address = 0x1000}, 1, 0.9,
              state);
    add_calls(profile, (struct frame){.line = loop.line, .elf_address = 0x2000}, loop.calls,
              0.1 / (is_slowed ? FACTOR : 1), state);
    if (is_slowed)
        control_add_slowed(control, profile, FACTOR);
    else
        control_add_plain(control, profile);
    profile_free(profile);
}

START_TEST(a_timed_loop_is_told_from_its_warm_up_by_its_line_or_its_address)
{
    uint64_t state = 1;
    struct control control = control_new();
    struct control_finding finding = {0};
    while (!finding.is_settled) {
        for (int is_slowed = 0; is_slowed < 2; is_slowed++)
            add_warmed_run(&control, warmed_loops[_i], is_slowed, &state);
        finding = control_judge(&control);
    }
    ck_assert_double_eq_tol(finding.result.timed, 0.1, 0.03);
    control_free(&control);
}
END_TEST

START_TEST(a_busy_machine_hides_no_timed_work_and_refuses_no_fixed)
{
    ck_assert_int_eq(try_model((struct model){1, 0.02, 1, false, 0.8, 0}).refused, TRIALS);
    ck_assert_int_le(try_model((struct model){0, 0.05, 1, false, 0.4, 0}).refused, 1);
}
END_TEST

/* A virtual machine's CPU is so much faster while its other hardware thread is idle. */
START_TEST(a_host_of_two_speeds_seldom_refuses_fixed_work_with_no_earlier_runs)
{
    uint64_t state = 1;
    int refused = 0;
    for (int trial = 0; trial < 10 * TRIALS; trial++) {
        struct control control = control_new();
        struct control_finding finding = {0};
        while (!finding.is_settled) {
            for (int is_slowed = 0; is_slowed < 2; is_slowed++)
                add_run(&control, (struct model){0, 0.03, 1, false, 0, 0.65}, is_slowed, &state);
            finding = control_judge(&control);
        }
        refused += finding.result.timed > 0;
        control_free(&control);
    }
    ck_assert_int_le(refused, 5);
}
END_TEST

static const struct {
    const char *plain, *slowed, *patterns;
} outputs[] = {
    {"2000 loops, best of 5: 110 usec per loop\n", "500 loops, best of 5: 340 usec per loop\n",
     "([0-9][0-9.,]*) +loops\n"},
    {"| 0 | 'a.b' | 12.5 | 9,000 |\n| 1 | 'c' | 99.1 | 600 |\nseed 7\n",
     "| 0 | 'a.b' | 37.1 | 3,100 |\n| 1 | 'c' | 310.2 | 190 |\nseed 7\n",
     "a[^0-9]+[0-9][0-9.,]*[^0-9]+([0-9][0-9.,]*)\nc[^0-9]+[0-9][0-9.,]*[^0-9]+([0-9][0-9.,]*)\n"},
    {"sort(10) did 900\nsort(20) did 300\n", "sort(10) did 310\nsort(20) did 90\n",
     "sort\\(10[^0-9]+([0-9][0-9.,]*)\nsort\\(20[^0-9]+([0-9][0-9.,]*)\n"},
    {"9000", "2900", "^[^0-9]*([0-9][0-9.,]*)\n"},
    {"mean 12 ns, margin 3%\n", "mean 35 ns, margin 1%\n", ""},
    {"", "", ""},
};

START_TEST(the_numbers_that_fell_in_step_get_a_pattern)
{
    pattern_list patterns = per_patterns_find(outputs[_i].plain, outputs[_i].slowed, FACTOR, 3);
    char *text = xstrdup("");
    vector_each (pattern, &patterns) {
        text = reconcat(text, text, *pattern, "\n", NULL);
        free(*pattern);
    }
    ck_assert_str_eq(text, outputs[_i].patterns);
    free(text);
    vector_free(&patterns);
}
END_TEST

#define RATE "rate ([0-9.]+)"

static const struct {
    const char *per, *line;
    double count; /* 0 if it is refused */
} counts[] = {
    {RATE, "rate 4.5M ops/s", 4.5e6},
    {RATE, "rate 587.5k", 587500},
    {RATE, "rate 7.5e+05 ops/s", 7.5e5},
    {RATE, "rate 2 Mops/s", 2e6},
    {RATE, "rate 2 KiB/s", 2048},
    {RATE, "rate 2 million a second", 2e6},
    {RATE, "rate 900 keys/s", 900},
    {RATE, "rate 900 Transactions", 900},
    {RATE, "rate 900", 900},
    {RATE, "rate 1.5B", 0},
    {RATE, "rate 1,234", 0},
    {"rate ([0-9]+)", "rate 1.5k", 1500},
    {"([0-9]+) ops", "1,234 ops", 0},
    {"([0-9]+) ops", "1234.56 ops", 0},
    {"([0-9.]+) ops", "8.9e+06 ops", 0},
    {"([0-9]+) ops", "size 64 500 ops", 500},
    {"([0-9,]+) ops", "1,234 ops", 1234},
    {"^64,([0-9]+),", "64,500,123", 500},
    {"rate|([0-9]+)", "rate", 0},
};

START_TEST(a_count_is_read_whole_or_not_at_all)
{
    regex_t per;
    regmatch_t groups[2];
    ck_assert_int_eq(regcomp(&per, counts[_i].per, REG_EXTENDED), 0);
    ck_assert_int_eq(regexec(&per, counts[_i].line, 2, groups, 0), 0);
    double count = per_count(counts[_i].line, groups);
    ck_assert_double_eq(isnan(count) ? 0 : count, counts[_i].count);
    regfree(&per);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, fixed_work_is_not_refused_and_seldom_needs_a_second_run, 0,
                        COUNT_OF(fixed_models));
    tcase_add_loop_test(tests, a_timed_part_is_refused_by_name, 0, COUNT_OF(timed_models));
    tcase_add_loop_test(tests, a_timed_loop_is_told_from_its_warm_up_by_its_line_or_its_address, 0,
                        COUNT_OF(warmed_loops));
    tcase_add_loop_test(tests, a_count_is_read_whole_or_not_at_all, 0, COUNT_OF(counts));
    tcase_add_test(tests, a_host_of_two_speeds_seldom_refuses_fixed_work_with_no_earlier_runs);
    tcase_add_test(tests, a_busy_machine_hides_no_timed_work_and_refuses_no_fixed);
    tcase_add_loop_test(tests, the_numbers_that_fell_in_step_get_a_pattern, 0, COUNT_OF(outputs));
}
