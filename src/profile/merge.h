/* Adds profiles together. */
#ifndef WICK_PROFILE_MERGE_H
#define WICK_PROFILE_MERGE_H

#include "common/error.h"
#include "profile/profile.h"

/* Changes the interval and the values alike, so that every count stays as it is. */
int metric_rescale(struct metric *metric, int64_t interval, struct error *error);

/* Fails unless their first metrics measure the same thing. Intervals may differ. */
int profile_check_comparable(const struct profile *a, const struct profile *b, struct error *error);

/* A new profile with the samples of both, and the finer interval. Times line up by the clock, and
 * are dropped unless both have them. Returns NULL on an error. */
struct profile *profile_merge(const struct profile *a, const struct profile *b,
                              struct error *error);

#endif
