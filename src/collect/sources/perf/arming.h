/* Puts perf events on a running process, and takes them away. */
#ifndef WICK_COLLECT_SOURCES_PERF_ARMING_H
#define WICK_COLLECT_SOURCES_PERF_ARMING_H

#include "collect/sources/perf/perf_source.h"
#include "collect/sources/sources.h"

/* Makes perf one of the sources, and lets its rings wake the collector. */
void perf_connect(struct sources *sources, struct perf_source *perf);

/* Gives the plan's events to each thread that has no sampler. Returns 0 or errno, which is ESRCH if
 * there was no such thread. */
int perf_arm_threads(struct sources *sources, const struct process *process, bool needs_watcher);

void perf_start(struct sources *sources, const struct process *process);

/* Ends the process's image. An event that outlives execs stays, since the process's children and
 * the total depend on it. */
void perf_stop(struct sources *sources, const struct process *process);

#endif
