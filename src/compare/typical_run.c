#include "compare/typical_run.h"

#include "util/rounding.h"

#include <math.h>

#define MOST_STRETCH 0.05 /* of a function that did not change; beyond it, all give way alike */
enum { PARTS_OF_A_UNIT = 1 << 20 };

/* A function, with the others that it leads. */
struct group {
    double average, typical;
    bool has_changed;
};

static double value_on(enum side side, const struct finding *finding)
{
    return finding->estimate.base + (side == HEAD ? finding->estimate.change : 0);
}

static function_id leader_of(const struct comparison *comparison, const struct sample *sample)
{
    const struct frame *leaf = profile_leaf_frame(comparison->matched.profile, sample->stack);
    return comparison->leaders[leaf->function];
}

/* An array by leader. */
static struct group *weigh_groups(const struct comparison *comparison, enum side side,
                                  const struct profile *run)
{
    struct group *groups = XCNEWVEC(struct group, run->functions.count);
    for (uint32_t i = 0; i < first_metric(run)->samples.count; i++) {
        const struct sample *sample = metric_sample(first_metric(run), i);
        struct group *group = &groups[leader_of(comparison, sample)];
        group->typical = group->average += sample->value;
    }
    vector_each (finding, &comparison->functions) {
        struct group *group = &groups[finding->function];
        group->typical = group->average ? value_on(side, finding) : 0;
        group->has_changed = finding->trend < TREND_UNCHANGED;
    }
    return groups;
}

static void add_up_to(struct group *groups, size_t count, double total)
{
    double changed = 0, rest = 0;
    for (const struct group *group = groups; group < groups + count; group++)
        *(group->has_changed ? &changed : &rest) += group->typical;
    double stretch = rest ? (total - changed) / rest : 1;
    stretch = fmax(1 - MOST_STRETCH, fmin(stretch, 1 + MOST_STRETCH));
    double sum = changed + stretch * rest;
    for (struct group *group = groups; sum && group < groups + count; group++)
        group->typical *= (group->has_changed ? 1 : stretch) * total / sum;
}

static void scale_samples(const struct comparison *comparison, const struct group *groups,
                          struct sample *samples, size_t count)
{
    int64_t *fractions = XNEWVEC(int64_t, count);
    function_id *leaders = XNEWVEC(function_id, count);
    for (size_t i = 0; i < count; i++) {
        leaders[i] = leader_of(comparison, &samples[i]);
        const struct group *group = &groups[leaders[i]];
        double value = samples[i].value ? samples[i].value / group->average * group->typical : 0;
        samples[i].value = (int64_t)value;
        fractions[i] = llround((value - floor(value)) * PARTS_OF_A_UNIT);
    }
    round_together(fractions, leaders, count, PARTS_OF_A_UNIT);
    for (size_t i = 0; i < count; i++)
        samples[i].value += fractions[i];
    free(fractions);
    free(leaders);
}

void typical_run_fit(struct comparison *comparison)
{
    for (enum side side = BASE; side < SIDES; side++) {
        struct profile run = matched_side(&comparison->matched, side);
        struct group *groups = weigh_groups(comparison, side, &run);
        add_up_to(groups, run.functions.count, value_on(side, &comparison->total));
        scale_samples(comparison, groups, first_metric(&run)->samples.items,
                      first_metric(&run)->samples.count);
        free(groups);
    }
}
