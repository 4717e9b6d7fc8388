#include "compare/findings.h"

#include <math.h>

struct finding finding_of_estimate(struct estimate estimate)
{
    double margin = estimate_margin(&estimate, CONFIDENCE);
    return (struct finding){0, TREND_UNJUDGED, estimate,
                            fmax(estimate.change - margin, -estimate.base),
                            estimate.change + margin};
}

struct finding finding_of(const double *values, const size_t count[SIDES], double resolution)
{
    return finding_of_estimate(estimate_change((struct series){values, count[BASE]},
                                               (struct series){values + count[BASE], count[HEAD]},
                                               resolution));
}

enum trend finding_trend(const struct finding *finding, struct comparison_rules rules, size_t peers)
{
    const struct estimate *estimate = &finding->estimate;
    double allowed = FALSE_ALARM_CHANCE / peers / (rules.is_repeated ? REPEATED_LOOKS : 1);
    if (!estimate->freedom)
        return TREND_UNJUDGED;
    if (estimate_chance(estimate) > allowed)
        return TREND_UNCHANGED;
    return estimate->change > rules.limit * estimate->base ? TREND_REGRESSED
           : estimate->change > 0                          ? TREND_GREW
                                                           : TREND_SHRANK;
}

bool finding_is_hinted(const struct finding *finding, struct comparison_rules rules)
{
    return finding->estimate.change > rules.limit * finding->estimate.base &&
           estimate_chance(&finding->estimate) <= HINT_CHANCE;
}
