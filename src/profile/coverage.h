/* How much of its program a profile saw. */
#ifndef WICK_PROFILE_COVERAGE_H
#define WICK_PROFILE_COVERAGE_H

#include "profile/profile.h"

/* All but captures are in the profile's unit. */
struct coverage {
    int64_t total;
    int64_t unsampled, lost;
    int64_t sampled;  /* the rest of the total */
    int64_t complete; /* the part of sampled whose stacks reach their root */
    int64_t captures;
};

struct coverage profile_coverage(const struct profile *profile, const struct metric *metric);

#endif
