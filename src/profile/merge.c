#include "profile/merge.h"

#include "common/macros.h"
#include "profile/copier.h"
#include "profile/metrics.h"

#define SEVERAL "several"

static __int128_t rescaled(const struct profile *profile, __int128_t value, int64_t interval)
{
    return (value * interval + profile->interval / 2) / profile->interval;
}

int profile_rescale(struct profile *profile, int64_t interval, struct error *error)
{
    __int128_t total = profile_total(profile);
    if (total > MAX_TOTAL || rescaled(profile, total, interval) > MAX_TOTAL)
        return fail(error, MAX_TOTAL_MESSAGE);
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        struct sample *sample = table_at(&profile->samples, i);
        sample->value = rescaled(profile, sample->value, interval);
    }
    profile->interval = interval;
    return 0;
}

static const char *measure_of(const struct profile *profile)
{
    if (profile->unit == UNIT_SAMPLES)
        return "bare counts";
    if (profile->event)
        return profile_string(profile, profile->event);
    return profile->unit == UNIT_EVENTS ? "events" : "time";
}

int profile_check_comparable(const struct profile *a, const struct profile *b, struct error *error)
{
    bool events_differ = a->event && b->event && strcmp(measure_of(a), measure_of(b)) != 0;
    if (a->unit == b->unit && !events_differ)
        return 0;
    bool interval_helps = a->unit != b->unit && a->unit != UNIT_EVENTS && b->unit != UNIT_EVENTS;
    return fail(error, "their units differ: one measures %s, the other %s%s", measure_of(a),
                measure_of(b),
                interval_helps ? "; say how long one count is, as in --interval 1ms" : "");
}

/* What both say, or what one alone says, or else the given text. */
static string_id agree(struct profile *merged, string_id own, const char *other,
                       const char *otherwise)
{
    if (!own)
        return profile_add_string(merged, other);
    bool agrees = !*other || strcmp(profile_string(merged, own), other) == 0;
    return agrees ? own : profile_add_string(merged, otherwise);
}

static void merge_description(struct profile *merged, const struct profile *b)
{
    merged->command =
        agree(merged, merged->command, profile_string(b, b->command), SEVERAL " commands");
    merged->engine = agree(merged, merged->engine, profile_string(b, b->engine), SEVERAL);
    merged->time_step_ns = MAX(merged->time_step_ns, b->time_step_ns);
    if (!merged->start_unix_ns || (b->start_unix_ns && b->start_unix_ns < merged->start_unix_ns))
        merged->start_unix_ns = b->start_unix_ns;
    merged->duration_ns = 0;
}

static __int128_t merged_value(const struct profile *merged, const struct profile *part,
                               __int128_t value)
{
    return merged->unit == UNIT_SAMPLES ? rescaled(part, value, merged->interval) : value;
}

static int64_t add_times(int64_t a_ns, int64_t b_ns)
{
    return MIN((__int128_t)a_ns + b_ns, INT64_MAX);
}

static void add_part(struct copier *copier, const struct profile *part, bool has_times)
{
    struct profile *merged = copier->to;
    int64_t delay_ns = part->start_unix_ns ? part->start_unix_ns - merged->start_unix_ns : 0;
    if (has_times)
        merged->duration_ns = MAX(merged->duration_ns, add_times(delay_ns, part->duration_ns));
    for (uint32_t i = 0; i < part->samples.count; i++) {
        struct sample sample = *profile_sample(part, i);
        sample.value = merged_value(merged, part, sample.value);
        sample.time_ns = has_times ? add_times(delay_ns, sample.time_ns) : 0;
        copier_add_sample(copier, sample);
    }
}

static __int128_t count_captures(const struct profile *profile)
{
    __int128_t captures = 0;
    for (uint32_t i = 0; i < profile->samples.count; i++)
        captures += profile_sample(profile, i)->count;
    return captures;
}

/* Into the selected metric. Returns false if the sums are too large. */
static bool merge_metric(struct copier copiers[2], const struct profile *a, const struct profile *b)
{
    struct profile *merged = copiers[0].to;
    merged->event = agree(merged, merged->event, profile_string(b, b->event), SEVERAL);
    /* With bare counts, the interval is how many parts a count has: more is finer. */
    merged->interval = merged->unit == UNIT_SAMPLES ? MAX(merged->interval, b->interval)
                                                    : MIN(merged->interval, b->interval);
    __int128_t total =
        merged_value(merged, a, profile_total(a)) + merged_value(merged, b, profile_total(b));
    if (total > MAX_TOTAL || count_captures(a) + count_captures(b) > MAX_TOTAL)
        return false;
    add_part(&copiers[0], a, a->duration_ns && b->duration_ns);
    add_part(&copiers[1], b, a->duration_ns && b->duration_ns);
    if (merged->is_level)
        profile_add_note(merged,
                         "%s is a level, not a flow: the sum of several is right only if they are "
                         "of different processes.",
                         profile_string(merged, merged->event));
    return true;
}

/* Keeps those that both have. */
static void merge_other_metrics(struct copier copiers[2])
{
    const struct profile *a = copiers[0].from, *b = copiers[1].from;
    struct profile *merged = copiers[0].to;
    for (size_t i = 1; i < profile_metric_count(a); i++) {
        char *name = profile_metric_name(a, i);
        size_t partner = profile_find_metric(b, name);
        free(name);
        if (partner == profile_metric_count(b))
            continue;
        struct profile views[] = {profile_view(a, i), profile_view(b, partner)};
        size_t number = copier_begin_metric(&copiers[0], &views[0].selected);
        bool fits = views[0].unit == views[1].unit && merge_metric(copiers, &views[0], &views[1]);
        profile_swap_metric(merged, number);
        if (!fits)
            profile_drop_metric(merged);
    }
    if (profile_metric_count(merged) < MAX(profile_metric_count(a), profile_metric_count(b)))
        profile_add_note(merged, "Values that not every merged profile has were left out.");
}

struct profile *profile_merge(const struct profile *a, const struct profile *b, struct error *error)
{
    if (profile_check_comparable(a, b, error) < 0)
        return NULL;
    struct profile *merged = profile_new();
    struct copier copiers[] = {copier_new(merged, a), copier_new(merged, b)};
    copier_add_description(&copiers[0]);
    copier_add_notes(&copiers[1]);
    merge_description(merged, b);
    bool fits = merge_metric(copiers, a, b);
    if (fits)
        merge_other_metrics(copiers);
    copier_free(&copiers[0]);
    copier_free(&copiers[1]);
    if (fits)
        return merged;
    profile_free(merged);
    fail(error, MAX_TOTAL_MESSAGE);
    return NULL;
}
