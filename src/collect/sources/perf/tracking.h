/* Reads the kernel's records: passes on their samples, and reports their forks and execs. */
#ifndef WICK_COLLECT_SOURCES_PERF_TRACKING_H
#define WICK_COLLECT_SOURCES_PERF_TRACKING_H

#include "collect/sources/sources.h"

/* Drains the tracers and then perf's rings, if those are open. The tracers come first, since a
 * record of an exec or an exit takes away the mappings and threads that their samples need. */
void outside_drain(struct sources *sources);

/* Mends the mappings that lost records have left wrong, and closes the events that are done. */
void perf_tidy(struct sources *sources);

#endif
