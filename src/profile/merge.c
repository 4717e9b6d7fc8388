#include "profile/merge.h"

#include "common/macros.h"
#include "profile/copier.h"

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
    merged->event = agree(merged, merged->event, profile_string(b, b->event), SEVERAL);
    /* With bare counts, the interval is how many parts a count has: more is finer. */
    merged->interval = merged->unit == UNIT_SAMPLES ? MAX(merged->interval, b->interval)
                                                    : MIN(merged->interval, b->interval);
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

static void add_part(struct copier *copier, bool has_times)
{
    struct profile *merged = copier->to;
    const struct profile *part = copier->from;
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

struct profile *profile_merge(const struct profile *a, const struct profile *b, struct error *error)
{
    if (profile_check_comparable(a, b, error) < 0)
        return NULL;
    struct profile *merged = profile_new();
    struct copier copiers[] = {copier_new(merged, a), copier_new(merged, b)};
    copier_add_description(&copiers[0]);
    copier_add_notes(&copiers[1]);
    merge_description(merged, b);

    __int128_t total =
        merged_value(merged, a, profile_total(a)) + merged_value(merged, b, profile_total(b));
    bool fits = total <= MAX_TOTAL && count_captures(a) + count_captures(b) <= MAX_TOTAL;
    for (size_t i = 0; i < COUNT_OF(copiers); i++) {
        if (fits)
            add_part(&copiers[i], a->duration_ns && b->duration_ns);
        copier_free(&copiers[i]);
    }
    if (fits)
        return merged;
    profile_free(merged);
    fail(error, MAX_TOTAL_MESSAGE);
    return NULL;
}
