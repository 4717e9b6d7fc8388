#include "compare/runs.h"

#include "common/macros.h"
#include "profile/copier.h"
#include "profile/merge.h"
#include "util/text.h"

static struct profile *new_pool(const struct profile *first)
{
    struct profile *pool = profile_new();
    first_metric(pool)->name =
        profile_add_string(pool, profile_string(first, first_metric(first)->name));
    pool->engine = profile_add_string(pool, profile_string(first, first->engine));
    first_metric(pool)->unit = first_metric(first)->unit;
    first_metric(pool)->interval = first_metric(first)->interval;
    return pool;
}

/* With bare counts, the interval is how many parts a count has. */
static int share_scale(struct runs *runs, struct profile *profile, struct error *error)
{
    struct profile *pool = runs->pool;
    if (first_metric(pool)->unit != UNIT_SAMPLES ||
        first_metric(pool)->interval == first_metric(profile)->interval)
        return 0;
    if (first_metric(pool)->interval > first_metric(profile)->interval)
        return metric_rescale(first_metric(profile), first_metric(pool)->interval, error);
    int status = metric_rescale(first_metric(pool), first_metric(profile)->interval, error);
    runs->total = metric_total(first_metric(pool));
    return status;
}

static void note_other_sampling(struct profile *pool, const struct profile *profile)
{
    const char *engine = profile_string(profile, profile->engine);
    if (pool->engine && *engine &&
        (first_metric(pool)->interval != first_metric(profile)->interval ||
         strcmp(profile_string(pool, pool->engine), engine) != 0))
        profile_add_note(pool, "The runs differ in engine or interval, so the cost of sampling "
                               "is part of the change.");
}

/* That one run has no samples says nothing of the others. Nor does one run's sampling error
 * apply to a comparison, which has its own intervals. */
static void add_notes(struct profile *pool, enum side side, const struct profile *profile)
{
    vector_each (note, &profile->notes) {
        const char *text = profile_string(profile, *note);
        if (strncmp(text, EMPTY_NOTE, strlen(EMPTY_NOTE)) == 0)
            profile_add_note(pool, "In %s's first run: %s", side == BASE ? "base" : "head", text);
        else if (strncmp(text, FEW_SAMPLES_NOTE, strlen(FEW_SAMPLES_NOTE)) != 0)
            profile_add_interned_note(pool, profile_add_string(pool, text));
    }
}

static int pool_samples(struct runs *runs, enum side side, struct profile *profile,
                        struct error *error)
{
    if (runs->count[side] == MAX_RUNS)
        return fail(error, "a side can have at most %d runs", MAX_RUNS);
    if (profile_check_comparable(runs->pool, profile, error) < 0 ||
        share_scale(runs, profile, error) < 0 ||
        run_figures_add(runs->figures, side, runs->count[side], profile, error) < 0)
        return -1;
    if ((runs->total += metric_total(first_metric(profile))) > MAX_TOTAL)
        return fail(error, MAX_TOTAL_MESSAGE);

    struct copier copier = copier_new(runs->pool, profile);
    if (runs->count[side] == 0) /* later runs would repeat them with other figures */
        add_notes(runs->pool, side, profile);
    note_other_sampling(runs->pool, profile);
    for (uint32_t i = 0; i < first_metric(profile)->samples.count; i++) {
        struct sample sample = *metric_sample(first_metric(profile), i);
        sample.time_ns = runs->count[side] * SIDES + side;
        if (sample.value || !run_figures_have_cases(runs->figures))
            copier_add_sample(&copier, first_metric(copier.to), sample);
    }
    copier_free(&copier);
    return 0;
}

int runs_add(struct runs *runs, enum side side, struct profile *profile, const char *title,
             struct error *error)
{
    if (!runs->pool) {
        runs->pool = new_pool(profile);
        runs->figures = run_figures_new();
    }
    int status = pool_samples(runs, side, profile, error);
    if (status == 0 && runs->count[side]++ == 0)
        runs->title[side] = text_printable(title);
    profile_free(profile);
    return status;
}

void runs_add_control(struct runs *runs, enum side side, struct control_result control)
{
    control.is_of_head = side == HEAD;
    runs->is_controlled[side] |= control.slowed > 0;
    bool is_coarse = runs->control.is_coarse || control.is_coarse;
    if (control.slowed && !runs->control.timed && (control.timed || !runs->control.slowed))
        runs->control = control;
    runs->control.is_coarse = is_coarse;
}

bool runs_all_have(const struct runs *runs, enum figure_kind kind, uint32_t name, enum side side)
{
    double values[MAX_RUNS];
    return run_figures_get(runs->figures, kind, name, side, runs->count[side], values);
}

bool runs_share_case(const struct runs *runs, uint32_t name)
{
    return runs_all_have(runs, FIGURE_CASE, name, BASE) &&
           runs_all_have(runs, FIGURE_CASE, name, HEAD);
}

void runs_free(struct runs *runs)
{
    profile_free(runs->pool);
    if (!runs->is_copy)
        run_figures_free(runs->figures);
    free(runs->title[BASE]);
    free(runs->title[HEAD]);
}
