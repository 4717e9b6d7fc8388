/* What outside.c, arming.c and tracking.c share. */
#ifndef WICK_COLLECT_OUTSIDE_STATE_H
#define WICK_COLLECT_OUTSIDE_STATE_H

#include "collect/outside/outside.h"
#include "collect/outside/perf_events.h"
#include "collect/outside/subject.h"

struct outside {
    const struct sampling_options *sampling;
    enum outside_scope scope;
    struct outlet outlet;
    int epoll_fd;

    enum { PERF_UNTRIED, PERF_OPEN, PERF_REFUSED } perf;
    struct perf_plan plan;
    struct perf_rings rings;
    perf_events events;

    htab_t subjects;
    size_t sampled_count; /* of those, as of the last reading of the clocks */
    struct launches launches;
    char root_program[64];
    int64_t ended_ns;
    bool has_lost_records;
    bool is_attached;
    bool has_missed_clock;   /* a process was gone before its last reading */
    int64_t unsampled_count; /* of the events' own count, shown so far */
};

static inline struct subject *find_subject(const struct outside *outside, uint32_t pid)
{
    return htab_find(outside->subjects, &pid);
}

/* tracking.c: keeps the subjects up to date with the kernel's records. */
perf_visitor track_record;
struct subject *add_subject(struct outside *outside, uint32_t pid, const struct subject *parent);
void end_subject(struct outside *outside, struct subject *subject);

/* Reads its name and mappings from /proc. */
void inspect_subject(struct subject *subject);

/* outside.c: lets the rings wake the collector. */
void watch_rings(struct outside *outside);

#endif
