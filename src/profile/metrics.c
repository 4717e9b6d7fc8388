#include "profile/metrics.h"

#include "common/macros.h"
#include "profile/known_values.h"

size_t profile_add_metric(struct profile *profile)
{
    vector_push(&profile->other_metrics,
                (struct metric){.interval = NS_PER_MS, .samples = TABLE_MAP(struct sample, value)});
    return profile->other_metrics.count;
}

void profile_drop_metric(struct profile *profile)
{
    table_clear(&profile->other_metrics.items[--profile->other_metrics.count].samples);
}

void profile_swap_metric(struct profile *profile, size_t number)
{
    if (!number)
        return;
    struct metric other = profile->other_metrics.items[number - 1];
    profile->other_metrics.items[number - 1] = profile->selected;
    profile->selected = other;
}

struct profile profile_view(const struct profile *profile, size_t number)
{
    struct profile view = *profile;
    if (number)
        view.selected = profile->other_metrics.items[number - 1];
    return view;
}

bool profile_is_in_bytes(const struct profile *profile)
{
    return profile->unit == UNIT_EVENTS &&
           strstr(profile_string(profile, profile->event), EVENT_IN_BYTES);
}

bool metric_name_matches(const char *name, const char *typed)
{
    for (enum known_value value = 0; value < KNOWN_VALUE_COUNT; value++) {
        const struct value_description *known = &known_values[value];
        size_t length = strcspn(known->metric_event, " ");
        if (known->alias && strcmp(typed, known->alias) == 0 && strlen(name) == length &&
            strncmp(name, known->metric_event, length) == 0)
            return true;
    }
    return strcmp(name, typed) == 0;
}

char *profile_metric_name(const struct profile *profile, size_t number)
{
    struct metric metric = profile_view(profile, number).selected;
    const char *event = profile_string(profile, metric.event);
    if (metric.unit == UNIT_SAMPLES)
        return xstrdup("samples");
    const char *bytes = metric.unit == UNIT_EVENTS ? strstr(event, EVENT_IN_BYTES) : NULL;
    size_t length = bytes ? (size_t)(bytes - event) : strlen(event);
    return length ? xstrndup(event, length)
                  : xstrdup(metric.unit == UNIT_EVENTS ? "events" : "cpu");
}

size_t profile_find_metric(const struct profile *profile, const char *name)
{
    for (size_t number = 0; number < profile_metric_count(profile); number++) {
        char *own = profile_metric_name(profile, number);
        bool matches = metric_name_matches(own, name);
        free(own);
        if (matches)
            return number;
    }
    return profile_metric_count(profile);
}

int profile_select_metric(struct profile *profile, const char *name, struct error *error)
{
    size_t found = profile_find_metric(profile, name);
    if (found < profile_metric_count(profile)) {
        profile_swap_metric(profile, found);
        return 0;
    }
    fail(error, "the profile has no value '%s'; it has:", name);
    for (size_t number = 0; number < found; number++) {
        char *own = profile_metric_name(profile, number);
        fail(error, "%s %s", error->message, own);
        free(own);
    }
    return -1;
}
