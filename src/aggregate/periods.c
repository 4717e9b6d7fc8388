#include "aggregate/periods.h"

#include "util/clock.h"

#include <malloc.h>

enum { SLACK_ITEMS = 1 << 14, ITEMS_PER_BINARY = 256 };

/* A copy with only what the period's samples use, and their times inside it. */
static struct profile *extract(const struct profile *profile)
{
    struct copier copier = copier_new(profile_new(), profile);
    copier_add_description(&copier);
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        struct sample sample = *profile_sample(profile, i);
        sample.time_ns = MIN(sample.time_ns, profile->duration_ns - 1);
        copier_add_sample(&copier, sample);
    }
    copier_free(&copier);
    return copier.to;
}

const char *period_write(struct aggregation *aggregation)
{
    struct outputs *outputs = aggregation->settings.outputs;
    struct profile *profile = aggregation_settle(aggregation);
    if (!outputs->continuous.every_ns)
        return outputs_write(outputs, profile);
    struct profile *period = extract(profile);
    const char *failure = outputs_write(outputs, period);
    profile_free(period);
    return failure;
}

static void compact(struct aggregation *aggregation)
{
    struct recording *recording = &aggregation->recording;
    struct profile *old = recording->profile, *fresh = aggregation_new_profile(aggregation);
    struct compaction compaction = compaction_begin(fresh, old);
    copier_add_description(&compaction.copier);
    vector_each (handle, &aggregation->images)
        image_carry((*handle)->image, &compaction);
    compaction_end(&compaction);
    symbolizer_free(recording->symbolizer);
    profile_free(old);
    recording->symbolizer = compaction.symbolizer;
    recording->profile = fresh;
}

static void compact_if_due(struct aggregation *aggregation)
{
    const struct profile *profile = aggregation->recording.profile;
    size_t size = (size_t)profile->strings.strings.count + profile->frames.count +
                  profile->stacks.count + profile->labels.count + profile->origins.count +
                  profile->modules.count * ITEMS_PER_BINARY;
    if (!aggregation->usual_size)
        aggregation->usual_size = size;
    /* Origins that have piled up must not cost a later period its details. */
    if (size > 2 * aggregation->usual_size + SLACK_ITEMS ||
        profile->origins.count > SLACK_ITEMS / 2) {
        compact(aggregation);
        aggregation->usual_size = 0;
    }
}

void period_end(struct aggregation *aggregation, int64_t end_ns)
{
    struct recording *recording = &aggregation->recording;
    vector_each (handle, &aggregation->images)
        image_give_up_names((*handle)->image);
    accountant_settle(recording->accountant);
    struct profile *profile = aggregation_settle(aggregation);
    vector_each (handle, &aggregation->images)
        image_end_period((*handle)->image);
    profile->duration_ns = MAX(end_ns - recording->start_ns, 1);
    struct profile *period = extract(profile);

    table_clear(&profile->samples);
    table_clear(&recording->pools);
    profile->time_step_ns = NS_PER_US;
    profile->coarsen_at = TIMELINE_SAMPLES;
    profile->start_unix_ns = clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_MONOTONIC) - end_ns);
    recording->start_ns = end_ns;
    aggregation->recording.is_unwritten = true;

    outputs_write(aggregation->settings.outputs, period);
    outputs_end_period(aggregation->settings.outputs, period, profile);
    profile_free(period);
    compact_if_due(aggregation);
    malloc_trim(0);
}
