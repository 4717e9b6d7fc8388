/* A sampling event starts and stops a timer at each context switch, which in a virtual machine can
 * take longer than the work between two switches. So a process's events rest while traced timers
 * sample it, and one that switches very often is handed to those timers. */
#ifndef WICK_COLLECT_SOURCES_PERF_PERF_REST_H
#define WICK_COLLECT_SOURCES_PERF_PERF_REST_H

#include "collect/sources/sources.h"

/* Call it for each perf sample, with the thread that it is of. */
void perf_count_switches(const struct process *process, pid_t tid);

/* As in struct process_facts. */
bool perf_is_restless(const struct process *process);

/* Disables the events whose samples would be dropped, and enables those that are needed again. */
void perf_rest_unused(struct sources *sources);

#endif
