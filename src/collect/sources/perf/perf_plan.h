/* Which perf events to open for a recording, within what the kernel allows this user. They raise
 * no signal, so none can end a sleep of the process that they watch. */
#ifndef WICK_COLLECT_SOURCES_PERF_PERF_PLAN_H
#define WICK_COLLECT_SOURCES_PERF_PERF_PLAN_H

#include "common/options.h"

#include <linux/perf_event.h>
#include <sys/types.h>

struct perf_plan {
    struct perf_event_attr sampler;
    struct perf_event_attr watcher; /* takes no samples, but reports tasks and mappings */
    bool counts_events;             /* and not time */
};

int perf_plan_init(struct perf_plan *plan, const struct sampling_options *options,
                   struct error *error);

/* Sizes the copy of the stack so that a ring holds a good many. */
void perf_plan_fit(struct perf_plan *plan, size_t ring_bytes);

/* Under a preload a sampler ends at an exec, since a dynamic program that a static one starts will
 * join, and must not pay for a second sampler. */
struct perf_event_attr perf_plan_sampler(const struct perf_plan *plan, bool outlives_exec);

int perf_open(const struct perf_event_attr *event, pid_t tid, int cpu);

#endif
