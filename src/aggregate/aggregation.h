/* The state of the aggregator's thread. */
#ifndef WICK_AGGREGATE_AGGREGATION_H
#define WICK_AGGREGATE_AGGREGATION_H

#include "aggregate/image/image.h"
#include "aggregate/messages.h"
#include "aggregate/output/outputs.h"

enum { TIMELINE_SAMPLES = 1 << 18 }; /* past this many, times are rounded more coarsely */

struct aggregator_settings {
    const struct sampling_options *sampling;
    const char *command;
    struct outputs *outputs; /* the aggregator's until aggregator_finish */
};

struct paced_thread_id {
    uint32_t pid, tid;
};

struct aggregation {
    struct aggregator_settings settings;
    struct recording recording;
    VECTOR(struct image_handle *) images;
    struct table paced_threads;
    size_t usual_size;                        /* of the profile after one period; 0 until then */
    _Atomic bool has_perf_events, has_itimer; /* the only fields that the other thread sets */
    uint64_t checkpointed_samples;
    int64_t next_checkpoint_ns;
    struct profile *last_profile; /* as the outputs last got it in full */
};

void aggregation_init(struct aggregation *aggregation, const struct aggregator_settings *settings);

/* Brings the profile up to date, and returns it. */
struct profile *aggregation_settle(struct aggregation *aggregation);

/* Returns an empty profile with this recording's event and interval. */
struct profile *aggregation_new_profile(const struct aggregation *aggregation);

#endif
