/* The values that memory and lock profiles hold, under the names that Go's pprof gives them. */
#ifndef WICK_PROFILE_KNOWN_VALUES_H
#define WICK_PROFILE_KNOWN_VALUES_H

#include "common/events.h"
#include "profile/profile.h"

/* The first of each event is the one that the event's name selects. */
enum known_value {
    VALUE_ALLOC_SPACE,
    VALUE_ALLOC_OBJECTS,
    VALUE_INUSE_SPACE,
    VALUE_INUSE_OBJECTS,
    VALUE_PEAK_SPACE,
    VALUE_DELAY,
    VALUE_CONTENTIONS,
    KNOWN_VALUE_COUNT,
};

struct value_description {
    const char *metric_event; /* as struct metric has it */
    const char *alias;        /* for --value, or NULL */
    const char *words;        /* that follow an amount */
    enum event event;         /* which records it */
    enum unit unit;
};

extern const struct value_description known_values[KNOWN_VALUE_COUNT];

/* Of the selected metric, or NULL. */
const struct value_description *known_value_of(const struct profile *profile);

/* Whether that one is of waits for locks. */
bool profile_is_of_locks(const struct profile *profile);

#endif
