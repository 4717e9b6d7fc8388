/* The perf events that sample processes from outside, and the rings that they write to. They copy
 * registers and stacks, and the aggregator unwinds the copies. arming.c puts events on processes,
 * and tracking.c reads their records. */
#ifndef WICK_COLLECT_SOURCES_PERF_PERF_SOURCE_H
#define WICK_COLLECT_SOURCES_PERF_PERF_SOURCE_H

#include "collect/rate.h"
#include "collect/sources/perf/perf_events.h"
#include "symbolize/kernel_symbols.h"

struct perf_source {
    struct perf_plan plan;
    struct perf_rings rings;
    perf_events events;
    struct kernel_symbols kernel; /* until the sources take them over */
    bool has_lost_records;

    int64_t period; /* of the samplers that are enabled, which is each sample's weight */
    bool keeps_period;
    struct rate rate;
    uint32_t level;
    int64_t sampled_ns;
    int64_t tails;         /* threads that have been sampled, or have ended unsampled */
    int64_t retired_count; /* of the samplers that were replaced */
};

/* Returns NULL if the kernel does not allow what the options ask for. */
struct perf_source *perf_source_open(const struct sampling_options *sampling, struct error *error);

/* Samples a process, and all that it starts, from the exec that it is waiting to make. */
int perf_source_await_exec(struct perf_source *perf, pid_t pid, struct error *error);

void perf_source_close(struct perf_source *perf);

#endif
