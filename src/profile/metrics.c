#include "profile/metrics.h"

#include "profile/known_values.h"

#define STORED_BYTES_ENDING " bytes"

void metric_describe(struct profile *profile, struct metric *metric, const char *name,
                     enum unit unit, int64_t interval)
{
    metric->name = profile_add_string(profile, name);
    metric->unit = unit;
    metric->interval = interval;
    metric->is_level = known_value_of(profile, metric)->is_level;
}

const char *metric_name(const struct profile *profile, const struct metric *metric)
{
    if (metric->unit == UNIT_SAMPLES)
        return "samples";
    if (metric->name)
        return profile_string(profile, metric->name);
    return metric->unit == UNIT_NANOSECONDS ? "cpu" : "events";
}

bool metric_name_matches(const char *name, const char *typed)
{
    for (const struct value_description *known = known_values;
         known < known_values + KNOWN_VALUE_COUNT; known++)
        if (known->alias && strcmp(typed, known->alias) == 0 && strcmp(name, known->name) == 0)
            return true;
    return strcmp(name, typed) == 0;
}

const struct metric *profile_find_metric(const struct profile *profile, const char *name)
{
    metrics_each (metric, profile)
        if (metric_name_matches(metric_name(profile, metric), name))
            return metric;
    return NULL;
}

int profile_lead_with_metric(struct profile *profile, const char *name, struct error *error)
{
    const struct metric *found = profile_find_metric(profile, name);
    if (!found) {
        fail(error, "the profile has no value '%s'; it has:", name);
        metrics_each (metric, profile)
            fail(error, "%s %s", error->message, metric_name(profile, metric));
        return -1;
    }
    struct metric leader = *found;
    profile->metrics[found - profile->metrics] = profile->metrics[0];
    profile->metrics[0] = leader;
    return 0;
}

char *metric_stored_event(const struct profile *profile, const struct metric *metric)
{
    return concat(profile_string(profile, metric->name),
                  metric->unit == UNIT_BYTES ? STORED_BYTES_ENDING : NULL, NULL);
}

enum unit metric_stored_unit(const struct metric *metric)
{
    return metric->unit == UNIT_BYTES ? UNIT_EVENTS : metric->unit;
}

bool metric_restore(struct profile *profile, struct metric *metric)
{
    if (metric->unit > UNIT_SAMPLES || metric->interval <= 0 || metric->interval > MAX_TOTAL)
        return false;
    const char *event = profile_string(profile, metric->name);
    size_t length = strlen(event), ending = strlen(STORED_BYTES_ENDING);
    if (metric->unit == UNIT_EVENTS && length >= ending &&
        strcmp(event + length - ending, STORED_BYTES_ENDING) == 0) {
        metric->name = profile_add_text(profile, event, length - ending);
        metric->unit = UNIT_BYTES;
    }
    return true;
}
