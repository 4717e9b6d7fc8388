/* How much of its program a profile saw. */
#ifndef WICK_PROFILE_COVERAGE_H
#define WICK_PROFILE_COVERAGE_H

#include "profile/profile.h"

/* All but captures are in the profile's unit. */
struct coverage {
    int64_t total;
    int64_t unsampled, lost; /* of memory in use, unsampled is what is [untracked] */
    int64_t sampled;         /* the rest of the total */
    int64_t complete;        /* the part of sampled whose stacks reach their root */
    int64_t captures;
};

struct coverage profile_coverage(const struct profile *profile, const struct metric *metric);

/* For each stack, what it says was missed: FRAME_TRUNCATED, FRAME_UNSAMPLED, FRAME_LOST or 0. The
 * caller frees the array. */
uint8_t *stack_gaps(const struct profile *profile);

/* Code that gives a sample another stack calls this with the old stack's gap, so that the profile's
 * coverage stays as it was. Returns the same stack, with the gap as a flag of its last frame. */
stack_id stack_with_gap(struct profile *profile, stack_id stack, uint8_t gap);

#endif
