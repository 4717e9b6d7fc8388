#include "aggregate/aggregation.h"

#include "common/events.h"
#include "profile/coverage.h"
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

#define EMPTY_NOTE "There are no samples: "

static const char *why_empty(const struct profile *profile, const struct sampling_options *sampling)
{
    struct coverage coverage = profile_coverage(profile);
    if (coverage.sampled)
        return NULL;
    if (event_counted(sampling->event))
        return EMPTY_NOTE "there were fewer events than --period, or none that wick could see.";
    if (coverage.total > 10 * MAX(profile->interval, clock_tick_ns()))
        return EMPTY_NOTE
            "the time was spent where wick could not sample, such as in exec, in exit "
            "or in programs that ended at once.";
    if (sampling->paused)
        return EMPTY_NOTE "the recording was paused, or too little ran while it was not.";
    return sampling->event == EVENT_WALL ? EMPTY_NOTE "the recording was too short."
                                         : EMPTY_NOTE
               "almost no CPU time was used. To see where a program waits, use -e wall.";
}

/* A later sample withdraws the note. */
static void explain_if_empty(struct profile *profile, const struct sampling_options *sampling)
{
    size_t kept = 0;
    vector_each (note, &profile->notes)
        if (strncmp(profile_string(profile, *note), EMPTY_NOTE, strlen(EMPTY_NOTE)) != 0)
            profile->notes.items[kept++] = *note;
    profile->notes.count = kept;
    const char *why = why_empty(profile, sampling);
    if (why)
        vector_push(&profile->notes, profile_add_string(profile, why));
}

struct profile *aggregation_settle(struct aggregation *aggregation)
{
    struct recording *recording = &aggregation->recording;
    struct profile *profile = recording->profile;
    vector_each (handle, &aggregation->images)
        image_settle((*handle)->image);
    recording_settle_pools(recording);
    profile->duration_ns = recording_time(recording, 0) + 1;

    explain_if_empty(profile, aggregation->settings.sampling);

    bool used_perf = aggregation->has_perf_events || recording->counts.perf_samples ||
                     aggregation->settings.is_outside;
    const char *engine = aggregation->settings.sampling->engine == ENGINE_ITIMER ? "itimer"
                         : used_perf                                             ? "perf"
                                                                                 : "timer";
    profile->engine = profile_add_string(profile, engine);
    return profile;
}
