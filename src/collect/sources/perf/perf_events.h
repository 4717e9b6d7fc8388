/* The events that are open on other processes' threads. Their new threads and children inherit
 * them, and closing them leaves no trace. */
#ifndef WICK_COLLECT_SOURCES_PERF_PERF_EVENTS_H
#define WICK_COLLECT_SOURCES_PERF_PERF_EVENTS_H

#include "collect/sources/perf/perf_rings.h"

struct perf_event {
    int fd;
    pid_t pid;
    bool takes_samples;
};
typedef VECTOR(struct perf_event) perf_events;

/* Opens the event on a thread, once for each ring. Returns 0 or errno. */
int perf_events_add(perf_events *events, const struct perf_rings *rings,
                    struct perf_event_attr event, pid_t pid, pid_t tid);

/* Returns the sum of all the events' counts. */
int64_t perf_events_count(const perf_events *events);
void perf_events_disable(const perf_events *events);
void perf_events_enable(const perf_events *events);

/* Moves those that take samples to a list of their own. */
perf_events perf_events_take_samplers(perf_events *events);

void perf_events_switch_samplers(const perf_events *events, pid_t pid, bool is_on);
void perf_events_close_samplers(perf_events *events, pid_t pid);
void perf_events_close_ended(perf_events *events); /* with all who inherited them */
void perf_events_close_all(perf_events *events);

#endif
