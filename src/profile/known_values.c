#include "profile/known_values.h"

#include "profile/metrics.h"

const struct value_description known_values[KNOWN_VALUE_COUNT] = {
    {"alloc_space" EVENT_IN_BYTES, "alloc", "allocated", EVENT_ALLOC, UNIT_EVENTS},
    {"alloc_objects", NULL, "allocations", EVENT_ALLOC, UNIT_EVENTS},
    {"inuse_space" EVENT_IN_BYTES, "live", "still in use", EVENT_LIVE, UNIT_EVENTS},
    {"inuse_objects", NULL, "objects still in use", EVENT_LIVE, UNIT_EVENTS},
    {"peak_space" EVENT_IN_BYTES, "peak", "in use at the peak", EVENT_LIVE, UNIT_EVENTS},
    {"delay", "lock", "of waiting for locks", EVENT_LOCK, UNIT_NANOSECONDS},
    {"contentions", NULL, "waits for locks", EVENT_LOCK, UNIT_EVENTS},
};

const struct value_description *known_value_of(const struct profile *profile)
{
    for (enum known_value value = 0; value < KNOWN_VALUE_COUNT; value++)
        if (strcmp(profile_string(profile, profile->event), known_values[value].metric_event) == 0)
            return &known_values[value];
    return NULL;
}

bool profile_is_of_locks(const struct profile *profile)
{
    const struct value_description *value = known_value_of(profile);
    return value && value->event == EVENT_LOCK;
}
