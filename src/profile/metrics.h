/* A profile may hold several metrics, which share its stacks. The selected one is number 0. */
#ifndef WICK_PROFILE_METRICS_H
#define WICK_PROFILE_METRICS_H

#include "common/error.h"
#include "profile/profile.h"

enum { MAX_METRICS = 16 };

/* The model has no unit for memory, so an event's name carries it: "alloc_space bytes". */
#define EVENT_IN_BYTES " bytes"

static inline size_t profile_metric_count(const struct profile *profile)
{
    return 1 + profile->other_metrics.count;
}

/* Returns the number of a new one without samples. The second takes the last away. */
size_t profile_add_metric(struct profile *profile);
void profile_drop_metric(struct profile *profile);

/* Exchanges that one with the selected one. */
void profile_swap_metric(struct profile *profile, size_t number);

/* The profile as if that one were selected. It is for reading, until the profile changes. */
struct profile profile_view(const struct profile *profile, size_t number);

/* Of the selected metric. */
bool profile_is_in_bytes(const struct profile *profile);

/* Whether what a user typed is this name of a metric, or short for it. */
bool metric_name_matches(const char *name, const char *typed);

/* The name that --value takes, for the caller to free. */
char *profile_metric_name(const struct profile *profile, size_t number);

/* Returns the count of metrics if none has the name. */
size_t profile_find_metric(const struct profile *profile, const char *name);

int profile_select_metric(struct profile *profile, const char *name, struct error *error);

#endif
