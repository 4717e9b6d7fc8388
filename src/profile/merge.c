#include "profile/merge.h"

#include "common/macros.h"
#include "profile/builds.h"
#include "profile/copier.h"
#include "profile/coverage.h"
#include "profile/metrics.h"
#include "profile/moved_lines.h"

#define SEVERAL "several"

static __int128_t rescaled(const struct metric *metric, __int128_t value, int64_t interval)
{
    return (value * interval + metric->interval / 2) / metric->interval;
}

int metric_rescale(struct metric *metric, int64_t interval, struct error *error)
{
    __int128_t total = metric_total(metric);
    if (total > MAX_TOTAL || rescaled(metric, total, interval) > MAX_TOTAL)
        return fail(error, MAX_TOTAL_MESSAGE);
    for (uint32_t i = 0; i < metric->samples.count; i++) {
        struct sample *sample = table_at(&metric->samples, i);
        sample->value = rescaled(metric, sample->value, interval);
    }
    metric->interval = interval;
    return 0;
}

static char *measure_of(const struct profile *profile, const struct metric *metric)
{
    if (metric->unit == UNIT_SAMPLES)
        return xstrdup("bare counts");
    if (metric->name)
        return metric_stored_event(profile, metric);
    return xstrdup(metric->unit == UNIT_NANOSECONDS ? "time" : "events");
}

int profile_check_comparable(const struct profile *a, const struct profile *b, struct error *error)
{
    const struct metric *left = first_metric(a), *right = first_metric(b);
    char *measures[] = {measure_of(a, left), measure_of(b, right)};
    bool names_differ = left->name && right->name && strcmp(measures[0], measures[1]) != 0;
    bool interval_helps = (left->unit == UNIT_SAMPLES && right->unit == UNIT_NANOSECONDS) ||
                          (left->unit == UNIT_NANOSECONDS && right->unit == UNIT_SAMPLES);
    int status =
        left->unit == right->unit && !names_differ
            ? 0
            : fail(error, "their units differ: one measures %s, the other %s%s", measures[0],
                   measures[1],
                   interval_helps ? "; say how long one count is, as in --interval 1ms" : "");
    free(measures[0]);
    free(measures[1]);
    return status;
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

static __int128_t merged_value(const struct metric *sum, const struct metric *part,
                               __int128_t value)
{
    return sum->unit == UNIT_SAMPLES ? rescaled(part, value, sum->interval) : value;
}

static int64_t add_times(int64_t a_ns, int64_t b_ns)
{
    return MIN((__int128_t)a_ns + b_ns, INT64_MAX);
}

static void add_part(struct copier *copier, struct metric *sum_metric, const struct metric *part,
                     bool has_times)
{
    struct profile *merged = copier->to;
    const struct profile *from = copier->from;
    int64_t delay_ns = from->start_unix_ns ? from->start_unix_ns - merged->start_unix_ns : 0;
    if (has_times)
        merged->duration_ns = MAX(merged->duration_ns, add_times(delay_ns, from->duration_ns));
    samples_each (original, part) {
        struct sample sample = *original;
        sample.value = merged_value(sum_metric, part, sample.value);
        sample.time_ns = has_times ? add_times(delay_ns, sample.time_ns) : 0;
        copier_add_sample(copier, sum_metric, sample);
    }
}

static __int128_t count_captures(const struct metric *metric)
{
    __int128_t captures = 0;
    samples_each (sample, metric)
        captures += sample->count;
    return captures;
}

/* Adds a metric of each copier's source to an empty one. Returns false if the sums are too large.
 */
static bool merge_metric(struct copier copiers[2], struct metric *sum, const struct metric *left,
                         const struct metric *right)
{
    struct profile *merged = copiers[0].to;
    copier_describe_metric(&copiers[0], sum, left);
    sum->name = agree(merged, sum->name, profile_string(copiers[1].from, right->name), SEVERAL);
    /* With bare counts, the interval is how many parts a count has: more is finer. */
    sum->interval = sum->unit == UNIT_SAMPLES ? MAX(left->interval, right->interval)
                                              : MIN(left->interval, right->interval);
    __int128_t total =
        merged_value(sum, left, metric_total(left)) + merged_value(sum, right, metric_total(right));
    if (total > MAX_TOTAL || count_captures(left) + count_captures(right) > MAX_TOTAL)
        return false;
    bool has_times = copiers[0].from->duration_ns && copiers[1].from->duration_ns;
    add_part(&copiers[0], sum, left, has_times);
    add_part(&copiers[1], sum, right, has_times);
    if (sum->is_level) {
        char *measure = measure_of(merged, sum);
        profile_add_note(merged,
                         "%s is a level, not a flow: the sum of several is right only if they are "
                         "of different processes.",
                         measure);
        free(measure);
    }
    return true;
}

/* Keeps the metrics that both profiles have. */
static void merge_other_metrics(struct copier copiers[2])
{
    const struct profile *a = copiers[0].from, *b = copiers[1].from;
    struct profile *merged = copiers[0].to;
    for (size_t i = 1; i < a->metric_count; i++) {
        const struct metric *metric = &a->metrics[i];
        const struct metric *partner = profile_find_metric(b, metric_name(a, metric));
        if (partner && partner->unit == metric->unit &&
            !merge_metric(copiers, profile_add_metric(merged), metric, partner))
            profile_drop_last_metric(merged);
    }
    if (merged->metric_count < MAX(a->metric_count, b->metric_count))
        profile_add_note(merged, "Values that not every merged profile has were left out.");
}

/* One idle period does not make the whole empty. */
static void drop_empty_notes(struct profile *merged)
{
    size_t count = merged->notes.count;
    merged->notes.count = 0;
    table_clear(&merged->known_notes);
    for (size_t i = 0; i < count; i++)
        if (strncmp(profile_string(merged, merged->notes.items[i]), EMPTY_NOTE,
                    strlen(EMPTY_NOTE)) != 0)
            profile_add_interned_note(merged, merged->notes.items[i]);
}

struct profile *profile_merge(const struct profile *a, const struct profile *b, struct error *error)
{
    if (profile_check_comparable(a, b, error) < 0)
        return NULL;
    struct profile *merged = profile_new();
    struct copier copiers[] = {copier_new(merged, a), copier_new(merged, b)};
    uint8_t builds[MAX_BUILDS];
    builds_match(a, b, builds);
    uint32_t *start_lines = moved_lines(a, b, builds[0] ? OTHER_CHECKOUT : SAME_CHECKOUT);
    copiers[1].start_lines = start_lines;
    copiers[1].builds = builds;
    copier_add_description(&copiers[0]);
    copier_add_notes(&copiers[1]);
    merge_description(merged, b);
    bool fits = merge_metric(copiers, first_metric(merged), first_metric(a), first_metric(b));
    if (fits)
        merge_other_metrics(copiers);
    if (fits && profile_coverage(merged, first_metric(merged)).sampled)
        drop_empty_notes(merged);
    free(start_lines);
    copier_free(&copiers[0]);
    copier_free(&copiers[1]);
    if (fits)
        return merged;
    profile_free(merged);
    fail(error, MAX_TOTAL_MESSAGE);
    return NULL;
}
