#include "compare/run_figures.h"

#include "common/macros.h"
#include "compare/harness/other_work.h"
#include "profile/coverage.h"
#include "profile/known_values.h"

#include <math.h>

#define LEAST_CASE_NS 1e7 /* so that whole nanoseconds are fine enough */

struct run_value {
    uint32_t kind, name, side, run;
    double value;
};

static uint32_t intern_name(struct run_figures *figures, const char *text)
{
    uint32_t name = string_table_intern(&figures->names, text, strlen(text));
    vector_extend(&figures->operations, figures->names.strings.count);
    return name;
}

struct run_figures *run_figures_new(void)
{
    struct run_figures *figures = xcalloc(1, sizeof *figures);
    figures->values = TABLE_MAP(struct run_value, value);
    intern_name(figures, "");
    return figures;
}

void run_figures_free(struct run_figures *figures)
{
    if (!figures)
        return;
    string_table_free(&figures->names);
    vector_free(&figures->operations);
    case_identities_free(&figures->identities);
    table_clear(&figures->values);
    free(figures);
}

static string_id case_of(const struct profile *profile, const struct sample *sample)
{
    return profile_label(profile, profile_origin(profile, sample->origin)->labels, CASE_LABEL);
}

/* By the case's name; at 0, for the samples that have none. */
static int scale_samples(struct profile *profile, const double *factors, bool has_cases,
                         struct error *error)
{
    double total = 0;
    for (uint32_t i = 0; i < first_metric(profile)->samples.count; i++) {
        struct sample *sample = table_at(&first_metric(profile)->samples, i);
        double value = sample->value * factors[has_cases ? case_of(profile, sample) : 0];
        if (!((total += value) < (double)MAX_TOTAL))
            return fail(error, MAX_TOTAL_MESSAGE);
        sample->value = llround(value);
    }
    return 0;
}

static void add_unsampled_case(struct profile *profile, string_id name)
{
    struct origin origin = {
        .labels = profile_add_label(profile, 0, profile_add_string(profile, CASE_LABEL), name)};
    frame_id frame = profile_add_named_frame(profile, MARKER_UNSAMPLED, FUNCTION_MARKER);
    profile_add_sample(profile, first_metric(profile),
                       (struct sample){profile_add_stack(profile, 0, frame),
                                       profile_add_origin(profile, origin), 0, 1, 0});
}

static int scale_cases(struct run_figures *figures, struct profile *profile, struct error *error)
{
    /* With room for the two strings that a case without samples adds. */
    double *totals = XCNEWVEC(double, profile->strings.strings.count + 2);
    double *factors = XCNEWVEC(double, profile->strings.strings.count + 2);
    for (uint32_t i = 0; i < first_metric(profile)->samples.count; i++)
        totals[case_of(profile, metric_sample(first_metric(profile), i))] +=
            metric_sample(first_metric(profile), i)->value;
    vector_each (figure, &profile->figures) {
        if (figure->kind != FIGURE_CASE)
            continue;
        uint32_t name = intern_name(figures, profile_string(profile, figure->name));
        double *operations = &figures->operations.items[name], *total = &totals[figure->name];
        if (!*operations)
            *operations = MAX(*total, LEAST_CASE_NS) / figure->value;
        if (!*total)
            add_unsampled_case(profile, figure->name);
        factors[figure->name] = *operations * figure->value / (*total ?: 1);
    }
    int status = scale_samples(profile, factors, true, error);
    free(totals);
    free(factors);
    return status;
}

/* It has no stack to blame, and shrinks by as much as a leak that is never written to grows. */
static void leave_out_untracked(struct profile *profile)
{
    uint8_t *gaps = stack_gaps(profile);
    for (uint32_t i = 0; i < first_metric(profile)->samples.count; i++) {
        struct sample *sample = table_at(&first_metric(profile)->samples, i);
        sample->value = gaps[sample->stack] & FRAME_UNSAMPLED ? 0 : sample->value;
    }
    free(gaps);
}

int run_figures_add(struct run_figures *figures, enum side side, uint32_t run,
                    struct profile *profile, struct error *error)
{
    double operations = profile_figure(profile, FIGURE_OPERATIONS, 0);
    if (first_metric(profile)->is_level)
        leave_out_untracked(profile);
    bool has_cases = profile_has_cases(profile);
    if (has_cases && metric_is_hooked(profile, first_metric(profile)))
        return fail(error, "a harness runs each case for a set time, so its bytes and waits do not "
                           "compare; name its count of operations with --per");
    if (!figures->run_count++)
        figures->operations.items[0] = operations;
    else if (has_cases != run_figures_have_cases(figures) ||
             !operations != !figures->operations.items[0])
        return fail(error, "only some of the runs have the figures of a harness or of --per");

    case_identities_match(&figures->identities, side, profile);
    double factor = operations ? figures->operations.items[0] / operations : 1;
    vector_each (figure, &profile->figures) {
        bool is_time = figure->kind == FIGURE_ELAPSED || figure->kind == FIGURE_UNQUEUED;
        uint32_t name = intern_name(figures, profile_string(profile, figure->name));
        table_intern(&figures->values, &(struct run_value){figure->kind, name, side, run,
                                                           figure->value * (is_time ? factor : 1)});
    }
    if (has_cases) {
        struct other_work work = other_work_of(profile);
        table_intern(&figures->values,
                     &(struct run_value){FIGURE_BESIDE_CASES, 0, side, run, work.beside_ns});
        table_intern(&figures->values,
                     &(struct run_value){FIGURE_MIXED_WITH_CASES, 0, side, run, work.mixed_ns});
    }
    return has_cases    ? scale_cases(figures, profile, error)
           : operations ? scale_samples(profile, &factor, false, error)
                        : 0;
}

double run_figures_find(const struct run_figures *figures, enum figure_kind kind, uint32_t name,
                        enum side side, uint32_t run)
{
    const struct run_value *found =
        table_find(&figures->values, &(struct run_value){kind, name, side, run, 0});
    return found ? found->value : 0;
}

bool run_figures_get(const struct run_figures *figures, enum figure_kind kind, uint32_t name,
                     enum side side, size_t run_count, double *values)
{
    for (uint32_t run = 0; run < run_count; run++)
        if (!(values[run] = run_figures_find(figures, kind, name, side, run)))
            return false;
    return true;
}
