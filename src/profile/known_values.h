/* What wick knows of the metrics that it records. The rows are in common/events.def. A profile from
 * another tool gets a row by its metric's name and unit, or has none. */
#ifndef WICK_PROFILE_KNOWN_VALUES_H
#define WICK_PROFILE_KNOWN_VALUES_H

#include "common/events.h"
#include "profile/profile.h"

struct value_description {
    const char *name;
    const char *alias; /* for --value, or NULL */
    const char *title; /* follows an amount: "2 MB allocated", "2 s of wall time" */
    /* For another tool's profile of this name in which threads wait for more than locks. */
    const char *wider_title;
    const char *period_name, *period_unit; /* as Go's profiles have them, if not the metric's own */
    enum unit unit;
    bool is_level; /* see struct metric */
    /* Each occurrence is measured, not a sample of them. So a large value is no sign of coarse
     * sampling, and a run with none at all is a result. */
    bool is_exhaustive;
    bool rate_is_threads; /* its time in each second is a number of threads, not a share of a CPU */
};

extern const struct value_description known_values[KNOWN_VALUE_COUNT];

/* The metric's row, or one that is all zero. */
const struct value_description *known_value_of(const struct profile *profile,
                                               const struct metric *metric);

/* The title that is true of this profile, or NULL. */
const char *known_title_of(const struct profile *profile, const struct metric *metric);

/* Whether a hooked event records the metric. */
bool metric_is_hooked(const struct profile *profile, const struct metric *metric);

#endif
