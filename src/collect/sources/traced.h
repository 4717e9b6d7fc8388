/* The source of traced timers, which sample where perf events are denied or miss much. */
#ifndef WICK_COLLECT_SOURCES_TRACED_H
#define WICK_COLLECT_SOURCES_TRACED_H

#include "collect/sources/sources.h"

struct tracer;

/* Returns a tracer that will hold the process at its next exec, or NULL. traced_hold gives it to
 * the process's row, and waits for that exec. traced_end_hold lets the program run, if traced_start
 * has not. */
struct tracer *traced_catch_exec(const struct sampling_options *sampling, pid_t pid);
void traced_hold(const struct process *process, struct tracer *tracer);
void traced_end_hold(struct sources *sources, const struct process *process);

/* Replaces a tracer that the process has. method is one that traces. */
void traced_start(struct sources *sources, const struct process *process, enum method method);

/* Passes on the samples of every traced process, and reports the tracers that have ended. */
void traced_drain(struct sources *sources);

/* Both functions return once the tracers have detached. traced_stop does nothing for a process that
 * has no tracer. */
void traced_stop(struct sources *sources, const struct process *process);
void traced_stop_all(struct sources *sources);

/* Stops the process's tracer, and frees it. */
void traced_forget(struct sources *sources, const struct process *process);

#endif
