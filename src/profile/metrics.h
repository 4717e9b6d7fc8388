/* The names of a profile's metrics, and how files store them. */
#ifndef WICK_PROFILE_METRICS_H
#define WICK_PROFILE_METRICS_H

#include "common/error.h"
#include "profile/profile.h"

/* Sets all but the samples. The name may be NULL. */
void metric_describe(struct profile *profile, struct metric *metric, const char *name,
                     enum unit unit, int64_t interval);

/* The name that --value takes. It is never empty. */
const char *metric_name(const struct profile *profile, const struct metric *metric);

/* Whether what a user typed is this name of a metric, or short for it. */
bool metric_name_matches(const char *name, const char *typed);

/* NULL if no metric has the name. */
const struct metric *profile_find_metric(const struct profile *profile, const char *name);

/* Makes the named metric the first. The error lists the names. */
int profile_lead_with_metric(struct profile *profile, const char *name, struct error *error);

/* Released formats have no unit for bytes: they store such a metric as UNIT_EVENTS, and call its
 * event "alloc_space bytes". These three are the only functions that know it. */

/* "" for a metric without a name. The caller frees the result. */
char *metric_stored_event(const struct profile *profile, const struct metric *metric);
enum unit metric_stored_unit(const struct metric *metric);

/* Turns a description as it was read from a file into the model's. Returns false if it is invalid.
 */
bool metric_restore(struct profile *profile, struct metric *metric);

#endif
