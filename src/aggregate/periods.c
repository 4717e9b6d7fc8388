#include "aggregate/periods.h"

#include "aggregate/image/stalls.h"
#include "aggregate/snapshot.h"
#include "util/clock.h"

#include <malloc.h>

enum { SLACK_ITEMS = 1 << 14 };

static period_listener *the_listener;
static void *listener_data;

void periods_set_listener(period_listener *listener, void *data)
{
    the_listener = listener;
    listener_data = data;
}

static void compact(struct aggregation *aggregation)
{
    struct recording *recording = &aggregation->recording;
    struct profile *old = recording->profile, *fresh = aggregation_new_profile(aggregation);
    struct compaction compaction = compaction_begin(fresh, old);
    copier_add_description(&compaction.copier);
    vector_each (handle, &aggregation->images)
        image_carry((*handle)->image, &compaction);
    recording->heaps.peak.origin = carry_origin_id(&compaction, recording->heaps.peak.origin);
    if (recording->stalls)
        stalls_carry(recording->stalls, &compaction);
    compaction_end(&compaction);
    symbolizer_use_profile(recording->symbolizer, fresh);
    profile_free(old);
    recording->profile = fresh;
    recording->forgotten_names = 0;
}

static void compact_if_due(struct aggregation *aggregation)
{
    const struct profile *profile = aggregation->recording.profile;
    size_t size = (size_t)profile->strings.strings.count + profile->frames.count +
                  profile->stacks.count + profile->labels.count + profile->origins.count +
                  profile->modules.count;
    if (!aggregation->usual_size)
        aggregation->usual_size = size;
    /* Origins that have piled up must not cost a later period its details. Forgotten names count
     * apart, since the usual size includes those that were still known then. */
    if (size > 2 * aggregation->usual_size + SLACK_ITEMS ||
        profile->origins.count > SLACK_ITEMS / 2 ||
        aggregation->recording.forgotten_names > SLACK_ITEMS / 4) {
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
        image_name_generated_code((*handle)->image);
    struct profile *period = snapshot_take(aggregation, (struct snapshot_scope){.end_ns = end_ns});
    vector_each (handle, &aggregation->images)
        image_end_period((*handle)->image, end_ns);
    if (recording->stalls)
        stalls_end_period(recording->stalls);
    heap_tree_restart(&recording->heaps);

    metrics_each (metric, profile)
        table_clear(&metric->samples);
    memset(recording->totals, 0, sizeof recording->totals);
    table_clear(&recording->pools);
    profile->time_step_ns = NS_PER_US;
    profile->coarsen_at = TIMELINE_SAMPLES;
    profile->start_unix_ns = clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_MONOTONIC) - end_ns);
    recording->start_ns = end_ns;
    aggregation->recording.is_unwritten = true;

    outputs_write(aggregation->settings.outputs, period);
    outputs_end_period(aggregation->settings.outputs, period, profile);
    if (the_listener)
        the_listener(listener_data, period);
    else
        profile_free(period);
    compact_if_due(aggregation);
    malloc_trim(0);
}
