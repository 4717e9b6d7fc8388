#include "profile/known_values.h"

#include "profile/languages.h"

_Static_assert((int)KNOWN_VALUE_COUNT <= MAX_METRICS,
               "a recording of every event must fit a profile");

const struct value_description known_values[KNOWN_VALUE_COUNT] = {
#define EVENT(id, name, metrics, ...) metrics
#define METRIC(id, ...) {__VA_ARGS__},
#include "common/events.def"
};

/* Returns KNOWN_VALUE_COUNT if the metric has no row. */
static enum known_value find_row(const struct profile *profile, const struct metric *metric)
{
    enum known_value value = 0;
    while (value < KNOWN_VALUE_COUNT &&
           (known_values[value].unit != metric->unit ||
            strcmp(known_values[value].name, profile_string(profile, metric->name)) != 0))
        value++;
    return value;
}

const struct value_description *known_value_of(const struct profile *profile,
                                               const struct metric *metric)
{
    static const struct value_description unknown;
    enum known_value value = find_row(profile, metric);
    return value < KNOWN_VALUE_COUNT ? &known_values[value] : &unknown;
}

const char *known_title_of(const struct profile *profile, const struct metric *metric)
{
    const struct value_description *known = known_value_of(profile, metric);
    for (function_id id = 1;
         known->wider_title && !profile->engine && id < profile->functions.count; id++)
        if (any_language_matches(other_blocking,
                                 profile_string(profile, profile_function(profile, id)->name)))
            return known->wider_title;
    return known->title;
}

bool metric_is_hooked(const struct profile *profile, const struct metric *metric)
{
    enum known_value value = find_row(profile, metric);
    for (enum event event = 0; event < EVENT_COUNT; event++)
        if (event_records(event, value))
            return event_is_hooked(event);
    return false;
}
