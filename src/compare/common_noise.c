#include "compare/common_noise.h"

#include "common/macros.h"

#include <math.h>

enum { FEWEST_RUNS = 8 };

/* The rest may have changed by too little to show. This is how much is allowed for, as a standard
 * deviation and a share of the limit. */
#define UNSEEN_CHANGE (1.0 / 3)
#define REST_CHANGED_CHANCE 0.01 /* a change of the rest that noise gives more seldom is real */
#define OWN_GROWTH_CHANCE 0.025  /* a growth past the limit must also show in the plain times */

/* Returns false if some run has no time outside the function. */
static bool scale_to_one_speed(double *scaled, const double *values, const double *rest,
                               size_t count, double usual_rest)
{
    for (size_t run = 0; run < count; run++) {
        if (!(rest[run] > 0))
            return false;
        scaled[run] = values[run] * usual_rest / rest[run];
    }
    return true;
}

struct finding finding_without_common_noise(const double *values, const double *totals,
                                            const size_t count[SIDES], double resolution,
                                            double limit)
{
    struct finding plain = finding_of(values, count, resolution);
    size_t runs = count[BASE] + count[HEAD];
    double rest_values[SIDES * MAX_RUNS], scaled[SIDES * MAX_RUNS];
    if (MIN(count[BASE], count[HEAD]) < FEWEST_RUNS)
        return plain;
    for (size_t run = 0; run < runs; run++)
        rest_values[run] = totals[run] - values[run];
    struct estimate rest = finding_of(rest_values, count, resolution).estimate;
    if (estimate_chance(&rest) < REST_CHANGED_CHANCE ||
        !scale_to_one_speed(scaled, values, rest_values, runs, rest.base))
        return plain;

    /* Scaling takes all of the rest's change for noise. Put back the part that is likely to be
     * real, and add its uncertainty. */
    struct estimate estimate = finding_of(scaled, count, resolution).estimate;
    double unseen = UNSEEN_CHANGE * limit * rest.base;
    double real_part = pow(unseen / hypot(unseen, rest.standard_error), 2);
    double ratio = (estimate.base + estimate.change) / rest.base;
    estimate.change += real_part * ratio * rest.change;
    estimate.standard_error = hypot(estimate.standard_error, ratio * unseen * sqrt(1 - real_part));

    bool rests_on_scaling =
        estimate.change > limit * estimate.base &&
        (plain.estimate.change <= 0 || estimate_chance(&plain.estimate) > OWN_GROWTH_CHANCE);
    return estimate.standard_error < plain.estimate.standard_error && !rests_on_scaling
               ? finding_of_estimate(estimate)
               : plain;
}
