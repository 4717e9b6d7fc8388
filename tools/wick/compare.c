#include "command.h"
#include "control_run.h"
#include "export/export.h"
#include "export/shared/quantity.h"
#include "import/import.h"
#include "overrun.h"
#include "profile/coverage.h"
#include "progress.h"
#include "runner.h"
#include "util/clock.h"
#include "verdict.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <sys/stat.h>

/* At record's interval, which samples happen to hit a function is most of its noise. */
#define DEFAULT_PERIOD_BYTES "32768"
#define DEFAULT_INTERVAL "251us"
#define DEFAULT_BUDGET_NS (120 * NS_PER_S)
enum { FEWEST_RUNS = 3, MOST_UNASKED_RUNS = 999 };

struct experiment {
    struct verdict_request request;
    struct options options;
    int64_t runs; /* -1 if not given */
    int64_t warmups, budget_ns;
    const char *keep_folder, *per;
    bool together, quiet;
    regex_t per_pattern;
    const struct harness_request *harness_request;

    char **commands; /* by side */
    struct runner runner;
    struct control_run controls[SIDES];
    struct control_result results[SIDES];
    bool is_controlled; /* the control run is over */
    struct progress progress;
    int64_t start_ns;
};

#define AT(field) offsetof(struct experiment, field)
static const struct option_spec compare_option_specs[] = {
    {"runs", 'r', OPTION_NUMBER, AT(runs), "N",
     "run each command this often (default: until the answer is clear)"},
    {"budget", 0, OPTION_DURATION, AT(budget_ns), "TIME",
     "start no more runs after this long (default 2m without --runs)"},
    {"warmup", 0, OPTION_NUMBER, AT(warmups), "N", "runs of each that do not count (default 1)"},
    {"together", 0, OPTION_FLAG, AT(together), NULL,
     "run both at once on one CPU, so that they meet the same noise"},
    {"per", 0, OPTION_TEXT, AT(per), "REGEX",
     "judge by operation; the first group, in the output, counts them"},
    {"keep", 0, OPTION_TEXT, AT(keep_folder), "DIR", "save each run's profile here, for wick diff"},
    {"quiet", 'q', OPTION_FLAG, AT(quiet), NULL, "show no progress"},
    {0},
};

/* Runs left from another comparison would be mixed up with these. */
static int prepare_keep_folder(const char *path, struct error *error)
{
    DIR *folder = mkdir(path, 0777) == 0 || errno == EEXIST ? opendir(path) : NULL;
    if (!folder)
        return fail(error, "cannot keep profiles in %s: %m", path);
    bool has_runs = false;
    for (struct dirent *entry; (entry = readdir(folder));)
        has_runs |= strcmp(entry->d_name, "base-001.pb.gz") == 0;
    closedir(folder);
    return has_runs ? fail(error, "%s already holds the runs of another comparison", path) : 0;
}

static int compile_per(struct experiment *experiment, struct error *error)
{
    char reason[128];
    int result = regcomp(&experiment->per_pattern, experiment->per, REG_EXTENDED);
    if (result != 0) {
        regerror(result, NULL, reason, sizeof reason);
        return fail(error, "--per takes an extended regular expression: %s", reason);
    }
    if (experiment->per_pattern.re_nsub == 0)
        return fail(error, "--per needs a group for the number, as in 'done ([0-9]+)'");
    return experiment->request.totals ? fail(error, "--per and --totals exclude each other") : 0;
}

static int prepare(struct experiment *experiment, struct error *error)
{
    if (experiment->runs == 0 || experiment->runs > MAX_RUNS)
        return fail(error, "--runs takes 1 to %d", MAX_RUNS);
    if (experiment->runs < 0 && !experiment->budget_ns)
        experiment->budget_ns = DEFAULT_BUDGET_NS;
    struct sampling_options *sampling = &experiment->options.sampling;
    if (!event_counted(sampling->events.ticked) && !options_give_interval(sampling))
        option_set((struct option_group[]){sampling_option_group(sampling), {0}}, "interval",
                   DEFAULT_INTERVAL, error);
    if (!sampling->period && events_have_byte_period(&sampling->events))
        option_set((struct option_group[]){sampling_option_group(sampling), {0}}, "period",
                   DEFAULT_PERIOD_BYTES, error);
    if (experiment->together && sampling->events.ticked == EVENT_WALL)
        return fail(error, "with --together each side's wall time would hold the other's");
    if (options_check(&experiment->options, error) < 0 ||
        (experiment->per && compile_per(experiment, error) < 0) ||
        verdict_prepare(&experiment->request, error) < 0 ||
        (experiment->keep_folder && prepare_keep_folder(experiment->keep_folder, error) < 0))
        return -1;
    struct output_rules rules = {experiment->per ? &experiment->per_pattern : NULL,
                                 experiment->request.totals, &experiment->harness_request};
    return runner_open(&experiment->runner, sampling, experiment->options.timeout_ns,
                       experiment->commands, rules, error);
}

static struct profile *result_of(struct experiment *experiment, enum side side, struct error *error)
{
    struct profile *profile = runner_result(&experiment->runner, side, error);
    if (!profile) {
        progress_end(&experiment->progress);
        runner_show_output(&experiment->runner, side);
        fail(error, "the %s command failed, so there is no verdict: %s\n  %s", side_name(side),
             error->message, experiment->commands[side]);
    }
    return profile;
}

static int choose_cpu(const struct experiment *experiment)
{
    return experiment->together ? MAX(sched_getcpu(), 0) : -1;
}

/* Runs each side once. On success the caller frees both profiles. */
static int run_sides(struct experiment *experiment, enum side first,
                     struct profile *profiles[SIDES], struct error *error)
{
    int cpu = choose_cpu(experiment), status = 0;
    for (int place = 0; place < SIDES && experiment->together && status == 0; place++)
        status = runner_start(&experiment->runner,
                              (struct run_request){(first + place) % SIDES, .cpu = cpu}, error);
    profiles[BASE] = profiles[HEAD] = NULL;
    for (int place = 0; place < SIDES && status == 0; place++) {
        enum side side = (first + place) % SIDES;
        if (!experiment->together)
            status =
                runner_start(&experiment->runner, (struct run_request){side, .cpu = cpu}, error);
        runner_await(&experiment->runner);
        if (status == 0 && !(profiles[side] = result_of(experiment, side, error)))
            status = -1;
    }
    runner_await(&experiment->runner);
    if (status < 0)
        profile_free(profiles[first]);
    if (status < 0 || !run_output_grant(experiment->harness_request))
        return status;
    profile_free(profiles[BASE]);
    profile_free(profiles[HEAD]);
    return run_sides(experiment, first, profiles, error);
}

static int warm_up(struct experiment *experiment, struct error *error)
{
    struct profile *profiles[SIDES];
    for (int64_t i = 0; i < experiment->warmups; i++) {
        progress_show(&experiment->progress, 0, "warming up");
        if (run_sides(experiment, BASE, profiles, error) < 0)
            return -1;
        profile_free(profiles[BASE]);
        profile_free(profiles[HEAD]);
    }
    return 0;
}

static char *kept_path(const struct experiment *experiment, enum side side, size_t run)
{
    return xasprintf("%s/%s-%03zu.pb.gz", experiment->keep_folder, side_name(side), run + 1);
}

static int keep(const struct experiment *experiment, enum side side, size_t run,
                struct profile *profile, struct error *error)
{
    if (!experiment->keep_folder)
        return 0;
    char *path = kept_path(experiment, side, run);
    char *filter = verdict_filter_text(&experiment->request);
    control_result_store(experiment->results[side], filter, profile);
    free(filter);
    int status = export_file(path, profile, &(struct export_options){0}, error);
    free(path);
    return status;
}

/* Adds the control run's result to the profiles that were kept before it. */
static int amend_kept(const struct experiment *experiment, struct error *error)
{
    int status = 0;
    for (enum side side = BASE; side < SIDES && experiment->keep_folder; side++) {
        for (size_t run = 0; run < experiment->request.runs.count[side] && status == 0; run++) {
            char *path = kept_path(experiment, side, run);
            struct profile *profile =
                import_file(path, &(struct import_options){.may_lack_waits = true}, error);
            status = profile ? keep(experiment, side, run, profile, error) : -1;
            profile_free(profile);
            free(path);
        }
    }
    return status;
}

static int64_t elapsed_ns(const struct experiment *experiment)
{
    return clock_ns(CLOCK_MONOTONIC) - experiment->start_ns;
}

static double share_done(const struct experiment *experiment, int64_t pairs)
{
    double of_budget =
        experiment->budget_ns ? (double)elapsed_ns(experiment) / experiment->budget_ns : 0;
    return experiment->runs > 0 ? MAX(of_budget, (double)pairs / experiment->runs) : of_budget;
}

static void show_pair(const struct experiment *experiment, int64_t pairs,
                      const struct quantity *totals)
{
    char goal[32] = "";
    if (experiment->runs > 0)
        snprintf(goal, sizeof goal, " of %d", (int)experiment->runs);
    progress_show(&experiment->progress, share_done(experiment, pairs),
                  "run %d%s: base %s, head %s", (int)pairs, goal, totals[BASE].text,
                  totals[HEAD].text);
}

/* The sides take turns at going first, which cancels steady drift and any gain from the place. */
static int run_pair(struct experiment *experiment, int64_t index, struct error *error)
{
    struct quantity totals[SIDES];
    struct profile *profiles[SIDES];
    if (run_sides(experiment, index % SIDES, profiles, error) < 0)
        return -1;
    int status = 0;
    for (enum side side = BASE; side < SIDES; side++) {
        control_run_observe(&experiment->controls[side], profiles[side]);
        const struct metric *metric = first_metric(profiles[side]);
        struct coverage seen = profile_coverage(profiles[side], metric);
        /* The verdict leaves out what is [untracked]. */
        totals[side] = quantity_of(metric, seen.total - (metric->is_level ? seen.unsampled : 0));
        if (status < 0 || (status = keep(experiment, side, index, profiles[side], error)) < 0)
            profile_free(profiles[side]);
        else if (verdict_add_run(&experiment->request, side, profiles[side],
                                 experiment->commands[side], error) < 0)
            status =
                fail(error, "cannot compare the %s command: %s", side_name(side), error->message);
    }
    if (status < 0)
        return -1;
    show_pair(experiment, index + 1, totals);
    return 0;
}

static int test_side(struct experiment *experiment, enum side side, struct error *error)
{
    struct verdict_request *request = &experiment->request;
    struct control_run *control = &experiment->controls[side];
    progress_show(&experiment->progress, share_done(experiment, request->runs.count[BASE]),
                  "control run: slowing %s on purpose", side_name(side));
    if (control_run_conduct(control, choose_cpu(experiment), error) < 0)
        return -1;
    experiment->results[side] = control->result;
    runs_add_control(&request->runs, side, control->result);
    request->refusal = &control->refusal;
    return 0;
}

/* A regression needs no control run, unless the runs are kept, to be judged again by other rules.
 */
static int test_the_gate(struct experiment *experiment, enum verdict verdict, struct error *error)
{
    struct verdict_request *request = &experiment->request;
    if (experiment->is_controlled || request->totals ||
        (verdict == VERDICT_REGRESSION && !experiment->keep_folder))
        return 0;
    experiment->is_controlled = true;
    int64_t before_ns = clock_ns(CLOCK_MONOTONIC);
    if (test_side(experiment, BASE, error) < 0)
        return -1;
    if (request->runs.control.timed ||
        strcmp(experiment->commands[BASE], experiment->commands[HEAD]) == 0)
        runs_add_control(&request->runs, HEAD,
                         experiment->results[HEAD] = experiment->results[BASE]);
    else if (test_side(experiment, HEAD, error) < 0)
        return -1;
    experiment->start_ns += clock_ns(CLOCK_MONOTONIC) - before_ns; /* the budget is for pairs */
    return amend_kept(experiment, error);
}

static int run_pairs(struct experiment *experiment, struct error *error)
{
    bool is_open_ended = experiment->runs < 0;
    int64_t most = is_open_ended ? MOST_UNASKED_RUNS : experiment->runs;
    int64_t next_look = comparison_next_look(0);
    for (int64_t pairs = 1;; pairs++) {
        if (run_pair(experiment, pairs - 1, error) < 0)
            return -1;
        bool is_last = pairs == most || (experiment->budget_ns && pairs >= FEWEST_RUNS &&
                                         elapsed_ns(experiment) >= experiment->budget_ns);
        bool is_look = is_last || pairs == next_look;
        struct outlook outlook;
        /* After the first pair too, so that a mistaken filter does not cost all the runs. */
        if ((is_look || pairs == 1) &&
            verdict_look(&experiment->request, is_open_ended, &outlook, error) < 0)
            return -1;
        if (!is_look)
            continue;
        if (test_the_gate(experiment, outlook.verdict, error) < 0)
            return -1;
        const struct runs *runs = &experiment->request.runs;
        bool is_refused = runs->control.timed && !run_figures_have_cases(runs->figures);
        if (is_last || (is_open_ended && outlook.is_settled) || is_refused)
            return 0;
        next_look = comparison_next_look(next_look);
    }
}

static int conduct(struct experiment *experiment, struct error *error)
{
    if (prepare(experiment, error) < 0)
        return -1;
    experiment->progress = progress_begin(experiment->quiet);
    experiment->start_ns = clock_ns(CLOCK_MONOTONIC);
    for (enum side side = BASE; side < SIDES; side++)
        experiment->controls[side] =
            control_run_new(&experiment->runner, side, &experiment->request.filter);
    bool failed = warm_up(experiment, error) < 0 || run_pairs(experiment, error) < 0;
    progress_end(&experiment->progress);
    for (enum side side = BASE; side < SIDES; side++)
        control_run_free(&experiment->controls[side]);
    runner_close(&experiment->runner);
    return failed ? -1 : verdict_deliver(&experiment->request, experiment->runs < 0, error);
}

static int run_compare(const struct command *command, int argc, char **argv)
{
    struct experiment experiment = {.request = VERDICT_REQUEST_DEFAULT,
                                    .options = options_default(),
                                    .runs = -1,
                                    .warmups = 1,
                                    .commands = argv};
    const struct option_group groups[] = {
        {compare_option_specs, &experiment, NULL},
        {timeout_option_specs, &experiment.options.timeout_ns, NULL},
        {verdict_option_specs, &experiment.request, NULL},
        {output_option_specs, &experiment.request.output, NULL},
        sampling_option_group(&experiment.options.sampling),
        {filter_option_specs, &experiment.request.filter, NULL},
        {0}};
    int count = command_parse(command, groups, argc, argv);
    if (count < 0)
        return EXIT_ERROR;
    if (count != SIDES || !*argv[BASE] || !*argv[HEAD])
        return command_fail(EXIT_ERROR, "compare needs two commands, each in quotes\n"
                                        "Try 'wick compare --help'.");
    struct error error;
    int status = conduct(&experiment, &error);
    regfree(&experiment.per_pattern);
    return verdict_end(&experiment.request, status, &error);
}

COMMAND(
    compare_command, .name = "compare", .rank = 5, .usage = "[OPTIONS] 'BASE' 'HEAD'",
    .summary = "Run two shell commands again and again, and say whether head is slower",
    .details =
        "The commands get no input, and their output is shown only if one fails, which\n"
        "is an error. So is one that outlasts --duration. The common benchmark harnesses of\n"
        "C++, Go, Rust, Java, Python, Ruby and JavaScript are judged case by case.\n\n" VERDICT_HELP
        "Examples:\n"
        "  wick compare './old input.txt' './new input.txt'\n"
        "  wick compare --runs 12 --fail-above 5% -o diff.html base/bench head/bench\n",
    .run = run_compare);
