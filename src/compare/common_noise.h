/* A busy machine slows every function of a run alike, so the rest of the run tells how much of one
 * function's change is the machine's. */
#ifndef WICK_COMPARE_COMMON_NOISE_H
#define WICK_COMPARE_COMMON_NOISE_H

#include "compare/findings.h"

/* Like finding_of, but without that noise if the finding is then more exact. totals has each run's
 * total, in the order of values. */
struct finding finding_without_common_noise(const double *values, const double *totals,
                                            const size_t count[SIDES], double resolution,
                                            double limit);

#endif
