/* What outside.c, arming.c and tracking.c share. */
#ifndef WICK_COLLECT_OUTSIDE_STATE_H
#define WICK_COLLECT_OUTSIDE_STATE_H

#include "collect/outside/outside.h"
#include "collect/outside/perf_events.h"
#include "collect/outside/remote.h"

struct outside {
    const struct sampling_options *sampling;
    enum outside_scope scope;
    struct process_table *table;
    struct remotes remotes;

    enum { PERF_UNTRIED, PERF_OPEN, PERF_REFUSED } perf;
    struct perf_plan plan;
    struct perf_rings rings;
    perf_events events;

    bool has_lost_records;
    bool is_attached;
    bool has_missed_clock; /* a process was gone before its last reading */
};

/* tracking.c: keeps the table up to date with the kernel's records. */
perf_visitor track_record;
void watch_process(struct outside *outside, struct process *process, const struct remote *parent);
void begin_sampling(struct outside *outside, struct process *process);

/* Reads its name and mappings from /proc. */
void inspect_process(struct process *process);

/* outside.c: lets the rings wake the collector. */
void watch_rings(struct outside *outside);

#endif
