/* Samples one process without perf events or a library in it. Each of its threads gets a CPU timer,
 * whose signal stops it for a thread of ours, which copies its stack and withholds the signal. Such
 * a timer fires on the way back to user mode, so it ends no call early.
 *
 * That thread lets go by ending, which wakes nobody. It does so at an exec and at a stop signal, so
 * that rights and job control are the kernel's as ever. It follows no fork. */
#ifndef WICK_TRACE_TRACER_H
#define WICK_TRACE_TRACER_H

#include "common/error.h"
#include "trace/events.h"

/* Fails if this machine cannot trace timers harmlessly. */
int tracer_check(struct error *error);

struct tracer *tracer_new(pid_t pid, int64_t interval_ns);

/* Also again, once it has let go. The error is empty if the process has gone. */
int tracer_start(struct tracer *tracer, enum trace_scope scope, struct error *error);

/* Exchanges an empty list for what has happened. Nothing follows a state other than running. */
enum tracer_state tracer_take(struct tracer *tracer, traced_events *events);

/* The first asks it to delete its timers and let go, and the second also waits for that. */
void tracer_ask_to_stop(struct tracer *tracer);
void tracer_stop(struct tracer *tracer);

void tracer_free(struct tracer *tracer);

#endif
