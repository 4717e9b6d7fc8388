#include "aggregate/aggregation.h"

#include "common/events.h"
#include "util/clock.h"

struct profile *aggregation_new_profile(const struct aggregation *aggregation)
{
    const struct sampling_options *sampling = aggregation->settings.sampling;
    bool is_counted = event_counted(sampling->event);
    struct profile *profile = profile_new();
    profile->event = profile_add_string(profile, event_name(sampling->event));
    profile->unit = is_counted ? UNIT_EVENTS : UNIT_NANOSECONDS;
    profile->interval = is_counted ? 1 : sampling->interval_ns;
    profile->start_unix_ns = clock_ns(CLOCK_REALTIME);
    profile->time_step_ns = NS_PER_US;
    profile->coarsen_at = TIMELINE_SAMPLES;
    return profile;
}

void aggregation_init(struct aggregation *aggregation, const struct aggregator_settings *settings)
{
    *aggregation = (struct aggregation){.settings = *settings};
    struct profile *profile = aggregation_new_profile(aggregation);
    profile->command = profile_add_string(profile, settings->command);
    recording_init(&aggregation->recording, profile, clock_ns(CLOCK_MONOTONIC));
    aggregation->recording.keeps_whole_names = settings->outputs->options.threads;
}

struct profile *aggregation_settle(struct aggregation *aggregation)
{
    struct recording *recording = &aggregation->recording;
    struct profile *profile = recording->profile;
    vector_each (handle, &aggregation->images)
        image_settle((*handle)->image);
    recording_settle_pools(recording);
    profile->duration_ns = recording_time(recording, 0) + 1;

    bool used_perf = aggregation->has_perf_events || recording->counts.perf_samples ||
                     aggregation->settings.is_outside;
    const char *engine = aggregation->settings.sampling->engine == ENGINE_ITIMER ? "itimer"
                         : used_perf                                             ? "perf"
                                                                                 : "timer";
    profile->engine = profile_add_string(profile, engine);
    return profile;
}
