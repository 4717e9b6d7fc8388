/* What outside.c, arming.c, tracking.c and tracing.c share. */
#ifndef WICK_COLLECT_SOURCES_STATE_H
#define WICK_COLLECT_SOURCES_STATE_H

#include "collect/sources/outside.h"
#include "collect/sources/perf/perf_events.h"
#include "collect/sources/remote/remote.h"
#include "trace/tracer.h"

enum { MAX_NOTED_REFUSALS = 8 };

struct outside {
    const struct sampling_options *sampling;
    enum outside_scope scope;
    struct process_table *table;
    struct remotes remotes;

    enum { PERF_UNTRIED, PERF_OPEN, PERF_REFUSED } perf;
    struct perf_plan plan;
    struct perf_rings rings;
    perf_events events;

    bool traces;          /* timers, since perf is refused or not wanted */
    bool helps_perf;      /* with timers, where it misses much */
    struct error refusal; /* why it can do neither */
    traced_events traced;
    int64_t next_search_ns;
    size_t refusals;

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

/* arming.c: offers for adoption those that neither a host nor perf has told of. */
void notice_children(struct outside *outside, struct process *parent);

/* tracing.c. The error is empty if there is nothing to tell. */
int trace_process(struct outside *outside, struct process *process, struct error *error);
void tracing_note_full_copy(struct outside *outside, struct remote *remote,
                            const struct perf_record *record);
void tracing_drain(struct outside *outside);
void tracing_stop(struct outside *outside, struct process *process);
void tracing_look_around(struct outside *outside, int64_t now_ns);

/* outside.c: lets the rings wake the collector. */
void watch_rings(struct outside *outside);

#endif
