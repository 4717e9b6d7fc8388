#include "verdict.h"

#include "command.h"
#include "common/macros.h"
#include "compare/harness/harness.h"
#include "compare/runs_filter.h"
#include "export/diff/control_wording.h"
#include "export/export.h"
#include "profile/task_states.h"
#include "util/text.h"
#include "warnings.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define IDLE_TASKS_NOTE "Idle tasks are left out. --label task_state judges them too."

#define AT(field) offsetof(struct verdict_request, field)
const struct option_spec verdict_option_specs[] = {
    {"fail-above", 0, OPTION_PERCENT, AT(fail_above), "PERCENT",
     "the growth of the total, or of a function's own time, that is a regression (default 5%)"},
    {"totals", 0, OPTION_FLAG, AT(totals), NULL,
     "trust that the work is fixed: judge a harness by its totals, and make no control run"},
    {"format", 0, OPTION_TEXT, AT(format), "ENDING",
     "write to stdout as md, json, bencher, svg or html"},
    {"top", 'n', OPTION_NUMBER, AT(top), "N", "functions in a table; 0 for all (default 15)"},
    {0},
};

/* When memory runs out, xmalloc would exit with 1, which here means a regression. */
static void exit_as_error(void)
{
    _exit(EXIT_ERROR);
}

int verdict_prepare(struct verdict_request *request, struct error *error)
{
    xatexit(exit_as_error);
    if (request->format && !export_diff_writer_named(request->format, error))
        return -1;
    return output_paths_resolve(&request->paths, &request->output.paths, export_diff_check, error);
}

/* Leaves only the figures that are to be judged. */
static int settle_figures(const struct verdict_request *request, struct profile *profile,
                          struct error *error)
{
    size_t kept = 0;
    bool is_per_operation = false;
    vector_each (figure, &profile->figures) {
        bool counts_work = figure->name || figure->kind == FIGURE_OPERATIONS;
        is_per_operation |= counts_work;
        if (!counts_work || !request->totals)
            profile->figures.items[kept++] = *figure;
    }
    profile->figures.count = kept;
    const struct harness *harness = harness_in_profile(profile);
    if (harness && !is_per_operation && !request->totals)
        return fail(error,
                    "it is a run of %s, whose totals hide a slowdown. Record it with wick compare "
                    "--keep, or use --totals",
                    harness->name);
    return 0;
}

static struct filter choosing_filter(const struct verdict_request *request)
{
    struct filter choosing = request->filter;
    choosing.hidden.count = 0;
    return choosing;
}

char *verdict_filter_text(const struct verdict_request *request)
{
    struct filter choosing = choosing_filter(request);
    char *text = xstrdup("");
    for (const struct option_spec *spec = filter_option_specs; spec->key; spec++) {
        const void *field = (const char *)&choosing + spec->offset;
        const struct text_list *list = field;
        for (int i = 0; spec->type == OPTION_LIST && i < list->count; i++)
            text = reconcat(text, text, " --", spec->key, "=", list->items[i], NULL);
        if (spec->type == OPTION_DURATION && *(const int64_t *)field >= 0)
            replace_text(&text, xasprintf("%s --%s=%lldns", text, spec->key,
                                          (long long)*(const int64_t *)field));
    }
    return text;
}

static void take_control(struct verdict_request *request, enum side side, struct profile *profile)
{
    const char *its_filter = "";
    struct control_result control = control_result_take(profile, &its_filter);
    if (request->totals || !control.slowed)
        return;
    runs_add_control(&request->runs, side, control);
    char *filter = verdict_filter_text(request);
    request->runs.has_foreign_control |= strcmp(filter, its_filter) != 0;
    free(filter);
}

static bool has_task_states(const struct profile *profile)
{
    samples_each (sample, first_metric(profile))
        if (profile_label(profile, profile_origin(profile, sample->origin)->labels,
                          TASK_STATE_LABEL))
            return true;
    return false;
}

/* Idle tasks hold nothing up. Their time would drown a wait that grew, and a larger pool of workers
 * would be a regression. */
static void omit_idle_tasks(struct verdict_request *request, struct profile *profile)
{
    struct text_list *labels = &request->filter.labels;
    bool is_chosen = labels->count == TEXT_LIST_MAX;
    for (int i = 0; i < labels->count; i++)
        is_chosen |= starts_with(labels->items[i], TASK_STATE_LABEL);
    if (!is_chosen && has_task_states(profile)) {
        labels->items[labels->count++] = TASK_STATE_LABEL "=" TASK_WAITING;
        request->omits_idle_tasks = true;
    }
    if (request->omits_idle_tasks)
        profile_add_note(profile, IDLE_TASKS_NOTE);
}

int verdict_add_run(struct verdict_request *request, enum side side, struct profile *profile,
                    const char *title, struct error *error)
{
    struct filter times = {.from_ns = request->filter.from_ns, .to_ns = request->filter.to_ns};
    omit_idle_tasks(request, profile);
    take_control(request, side, profile);
    if (settle_figures(request, profile, error) == 0 &&
        profile_filter(&profile, &times, error) == 0)
        return runs_add(&request->runs, side, profile, title, error);
    profile_free(profile);
    return -1;
}

static int filter_runs(const struct verdict_request *request, struct runs *kept,
                       struct error *error)
{
    struct filter names = request->filter;
    names.from_ns = names.to_ns = -1;
    int status = runs_filter(&request->runs, &names, kept, error);
    if (status == 0 || !request->omits_idle_tasks)
        return status;
    struct error cause = *error;
    return fail(error, "%s\n" IDLE_TASKS_NOTE, cause.message);
}

static struct comparison_rules rules_of(const struct verdict_request *request, bool is_repeated)
{
    struct filter choosing = choosing_filter(request);
    choosing.labels.count -= request->omits_idle_tasks; /* the whole run is still judged */
    struct filter but_cases = choosing, but_excluded = choosing;
    but_cases.labels.count = but_excluded.excluded.count = 0;
    but_excluded.from_ns = but_excluded.to_ns = -1;
    for (int i = 0; i < choosing.labels.count; i++) {
        const char *label = choosing.labels.items[i];
        but_cases.labels.count +=
            strcmp(label, CASE_LABEL) != 0 && !starts_with(label, CASE_LABEL "=");
    }
    return (struct comparison_rules){request->fail_above, is_repeated, filter_is_set(&choosing),
                                     !filter_is_set(&but_cases), !filter_is_set(&but_excluded)};
}

int verdict_look(const struct verdict_request *request, bool is_repeated, struct outlook *outlook,
                 struct error *error)
{
    struct runs runs;
    if (filter_runs(request, &runs, error) < 0)
        return -1;
    struct comparison comparison = comparison_of(&runs, rules_of(request, is_repeated));
    *outlook = (struct outlook){comparison.verdict, comparison.is_settled};
    comparison_free(&comparison);
    runs_free(&runs);
    return 0;
}

static int refuse_timed_command(const struct verdict_request *request, struct error *error)
{
    if (request->refusal)
        return fail(error, "%s", request->refusal->message);
    struct sentence failure = words_of_control_failure(request->runs.control);
    return fail(error, "%s\n%s", failure.text,
                request->runs.control.seen
                    ? "Give it a fixed amount of work, or run wick compare with --per."
                    : "If the command's work is fixed, use --totals.");
}

static int write_outputs(const struct verdict_request *request, const struct comparison *comparison,
                         struct error *error)
{
    struct export_options options = {
        .threads = request->output.threads,
        .lines = request->output.lines,
        .source = request->output.source,
        .rows = request->top == 0 ? SIZE_MAX : MAX(request->top, 0),
    };
    warn_of_missing_source(comparison->matched.profile, &options);
    /* First, so that minutes of runs are not lost to a file that cannot be written. */
    diff_writer *print = export_diff_writer_named(request->format ? request->format : "txt", error);
    int status = print(stdout, comparison, &options, error);
    if (status == 0 && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        status = fail(error, "cannot write to stdout: %m");
    for (int i = 0; i < request->paths.count; i++)
        status |= export_diff_file(request->paths.items[i], comparison, &options, error);
    return status;
}

int verdict_deliver(const struct verdict_request *request, bool is_repeated, struct error *error)
{
    static const int exit_codes[] = {[VERDICT_PASS] = 0,
                                     [VERDICT_REGRESSION] = 1,
                                     [VERDICT_TOO_NOISY] = 3,
                                     [VERDICT_INCOMPLETE] = 3};
    signal(SIGXFSZ, SIG_IGN); /* so the write fails, and its temporary file is removed */
    signal(SIGPIPE, SIG_IGN); /* so the files are written, though no one reads stdout */
    struct runs runs;
    runs_list_unmatched(&request->runs, &request->filter, warn_of_unmatched);
    if (filter_runs(request, &runs, error) < 0)
        return -1;
    struct comparison comparison = comparison_of(&runs, rules_of(request, is_repeated));
    int status = runs.control.timed && !run_figures_have_cases(runs.figures) &&
                         comparison.verdict != VERDICT_REGRESSION
                     ? refuse_timed_command(request, error)
                     : write_outputs(request, &comparison, error);
    status = status < 0 ? -1 : exit_codes[comparison.verdict];
    comparison_free(&comparison);
    runs_free(&runs);
    return status;
}

int verdict_end(struct verdict_request *request, int status, const struct error *error)
{
    runs_free(&request->runs);
    return status < 0 ? command_fail(EXIT_ERROR, "%s", error->message) : status;
}
