#include "compare/runs.h"

#include "common/macros.h"
#include "profile/copier.h"
#include "profile/merge.h"
#include "util/text.h"

static struct profile *new_pool(const struct profile *first)
{
    struct profile *pool = profile_new();
    pool->event = profile_add_string(pool, profile_string(first, first->event));
    pool->engine = profile_add_string(pool, profile_string(first, first->engine));
    pool->unit = first->unit;
    pool->interval = first->interval;
    return pool;
}

/* With bare counts, the interval is how many parts a count has. */
static int share_scale(struct runs *runs, struct profile *profile, struct error *error)
{
    struct profile *pool = runs->pool;
    if (pool->unit != UNIT_SAMPLES || pool->interval == profile->interval)
        return 0;
    if (pool->interval > profile->interval)
        return profile_rescale(profile, pool->interval, error);
    int status = profile_rescale(pool, profile->interval, error);
    runs->total = profile_total(pool);
    return status;
}

static void note_other_sampling(struct profile *pool, const struct profile *profile)
{
    const char *engine = profile_string(profile, profile->engine);
    if (pool->engine && *engine &&
        (pool->interval != profile->interval ||
         strcmp(profile_string(pool, pool->engine), engine) != 0))
        profile_add_note(pool, "The runs differ in engine or interval, so the cost of sampling "
                               "is part of the change.");
}

static int pool_samples(struct runs *runs, enum side side, struct profile *profile,
                        struct error *error)
{
    if (runs->count[side] == MAX_RUNS)
        return fail(error, "a side can have at most %d runs", MAX_RUNS);
    if (profile_check_comparable(runs->pool, profile, error) < 0 ||
        share_scale(runs, profile, error) < 0)
        return -1;
    if ((runs->total += profile_total(profile)) > MAX_TOTAL)
        return fail(error, MAX_TOTAL_MESSAGE);

    struct copier copier = copier_new(runs->pool, profile);
    if (runs->count[side] == 0) /* later runs would repeat them with other figures */
        copier_add_notes(&copier);
    note_other_sampling(runs->pool, profile);
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        struct sample sample = *profile_sample(profile, i);
        sample.time_ns = runs->count[side] * SIDES + side;
        copier_add_sample(&copier, sample);
    }
    copier_free(&copier);
    return 0;
}

int runs_add(struct runs *runs, enum side side, struct profile *profile, const char *title,
             struct error *error)
{
    if (!runs->pool)
        runs->pool = new_pool(profile);
    int status = pool_samples(runs, side, profile, error);
    if (status == 0 && runs->count[side]++ == 0)
        runs->title[side] = text_printable(title);
    profile_free(profile);
    return status;
}

void runs_free(struct runs *runs)
{
    profile_free(runs->pool);
    free(runs->title[BASE]);
    free(runs->title[HEAD]);
}
