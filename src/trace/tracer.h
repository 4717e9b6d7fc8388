/* Samples one process without perf events or a library in it. Each of its threads gets a CPU timer,
 * whose signal stops it for a tracer, which copies its stack and withholds the signal. Such a timer
 * fires on the way back to user mode, so it ends no call early.
 *
 * The tracer is a thread of a helper process, which finishes its step and lets go when the worker
 * ends or stops. It lets go by ending, which wakes nobody. It also does so at an exec, a stop
 * signal and a crash, so that rights, job control and crash reporters work as ever. It follows no
 * fork. */
#ifndef WICK_TRACE_TRACER_H
#define WICK_TRACE_TRACER_H

#include "common/error.h"
#include "trace/events.h"

/* Fails if this machine cannot trace timers harmlessly. */
int tracer_check(struct error *error);

/* The ratio is that of common/budget.h, or 0 for no budget. Unless it accepts risks, the tracer
 * refuses or lets go where it could not keep the process from harm. */
struct tracer *tracer_new(pid_t pid, int64_t interval_ns, int budget_ratio, bool accepts_risks);

/* For a process of one thread whose next step is an exec. The new program waits before its first
 * instruction, until tracer_start or tracer_stop, unless it is setuid or a signal comes first.
 * tracer_await_exec must come before either. Returns false if the process cannot be traced. */
bool tracer_catch_exec(struct tracer *tracer);
void tracer_await_exec(struct tracer *tracer);

/* Starts tracing. It may be called again for a tracer that has let go. */
int tracer_start(struct tracer *tracer, enum trace_scope scope, struct error *error);

/* Appends what has happened since the last call. No event follows a state other than running. */
enum tracer_state tracer_take(struct tracer *tracer, traced_events *events);

/* Asks the tracer to delete its timers and let go. tracer_stop also waits until it has. */
void tracer_ask_to_stop(struct tracer *tracer);
void tracer_stop(struct tracer *tracer);

void tracer_free(struct tracer *tracer);

#endif
