/* The CPU timers that a tracer has a process make for its own threads. */
#ifndef WICK_TRACE_TIMERS_H
#define WICK_TRACE_TIMERS_H

#include "trace/errand.h"

/* Whether a signal is the tick of such a timer. */
bool timer_has_sent(const siginfo_t *info);

/* Whether no seccomp filter can object to the calls below. */
bool timers_are_allowed(pid_t tid);

/* Has the tick ignored unless the C library handles it, so that one does no harm once we have gone.
 * A tracer sees even a signal that is ignored. */
bool timers_prepare(struct errand *errand);

/* own_tid is the thread's in its own pid namespace. Returns the timer's id, or -1. */
int timers_start(struct errand *errand, pid_t own_tid, int64_t period_ns);
void timers_set(struct errand *errand, int timer, int64_t period_ns);
void timers_delete(struct errand *errand, int timer);

#endif
