#include "aggregate/aggregation.h"

#include "aggregate/image/stalls.h"
#include "common/events.h"
#include "profile/metrics.h"
#include "util/clock.h"

static void add_other_metrics(struct profile *profile, const struct sampling_options *sampling)
{
    for (enum event event = 0; event < EVENT_COUNT; event++) {
        if (!event_is_added(event) || !events_include(&sampling->events, event))
            continue;
        for (enum known_value value = 0; value < KNOWN_VALUE_COUNT; value++) {
            const struct value_description *known = &known_values[value];
            if (event_records(event, value))
                metric_describe(profile, profile_add_metric(profile), known->name, known->unit,
                                known->unit == UNIT_NANOSECONDS ? sampling->interval_ns : 1);
        }
    }
}

struct profile *aggregation_new_profile(const struct aggregation *aggregation)
{
    const struct sampling_options *sampling = aggregation->settings.sampling;
    bool is_counted = event_counted(sampling->events.ticked);
    struct profile *profile = profile_new();
    metric_describe(profile, first_metric(profile), event_name(sampling->events.ticked),
                    is_counted ? UNIT_EVENTS : UNIT_NANOSECONDS,
                    is_counted ? 1 : sampling->interval_ns);
    profile->start_unix_ns = clock_ns(CLOCK_REALTIME);
    profile->time_step_ns = NS_PER_US;
    profile->coarsen_at = TIMELINE_SAMPLES;
    add_other_metrics(profile, sampling);
    return profile;
}

void aggregation_init(struct aggregation *aggregation, const struct aggregator_settings *settings)
{
    *aggregation = (struct aggregation){.settings = *settings,
                                        .paced_threads = TABLE_OF(struct paced_thread_id)};
    struct profile *profile = aggregation_new_profile(aggregation);
    profile->command = profile_add_string(profile, settings->command);
    recording_init(&aggregation->recording, profile, clock_ns(CLOCK_MONOTONIC));
    aggregation->recording.keeps_whole_names = settings->outputs->options.threads;
    aggregation->recording.has_thread_states = settings->sampling->events.ticked == EVENT_WALL;
    aggregation->recording.hides_ticks = !events_show_ticks(&settings->sampling->events);
    int64_t stall_above_ns = options_stall_above_ns(settings->sampling);
    if (stall_above_ns)
        aggregation->recording.stalls = stalls_new(&aggregation->recording, stall_above_ns);
    for (size_t i = 1; i < profile->metric_count; i++)
        aggregation->recording
            .metric_of[known_value_of(profile, &profile->metrics[i]) - known_values] = i;
}

struct profile *aggregation_settle(struct aggregation *aggregation)
{
    struct recording *recording = &aggregation->recording;
    struct profile *profile = recording->profile;
    vector_each (handle, &aggregation->images)
        image_settle((*handle)->image);
    recording_settle_pools(recording);

    bool used_perf = aggregation->has_perf_events || recording->counts.perf_samples;
    const struct event_list *events = &aggregation->settings.sampling->events;
    bool is_only_read = events->count == 1 && event_table[events->chosen[0]].is_watched;
    bool used_itimer = aggregation->settings.sampling->engine == ENGINE_ITIMER ||
                       (aggregation->has_itimer && !used_perf);
    const char *engine = is_only_read                   ? "reader"
                         : events->ticked == EVENT_NONE ? "hooks"
                         : used_itimer                  ? "itimer"
                         : used_perf                    ? "perf"
                                                        : "timer";
    profile->engine = profile_add_string(profile, engine);
    return profile;
}
