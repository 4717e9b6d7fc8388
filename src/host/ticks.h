/* The host's side of the engines: thread timers, and setitimer as the last resort. The worker
 * adds perf events from outside, so that the host never holds a descriptor for one. */
#ifndef WICK_HOST_TICKS_H
#define WICK_HOST_TICKS_H

#include "host/signal/thread.h"

bool thread_timers_work(void);

/* Starts the thread's meter and timer, and tells the worker. The thread need not be the caller. */
void ticks_arm(struct thread *thread, bool is_new);

/* Do nothing unless the recording uses setitimer, which survives exec and then kills. */
void ticks_resume_itimer(void);
void ticks_suspend_itimer(void);

/* The host wants ITIMER_PROF for itself. */
void ticks_yield_itimer(void);

/* Returns once no more perf ticks will come. */
void ticks_refuse_perf(void);

/* The host wants the tick signal from a signalfd, as PostgreSQL does. Only the kernel can feed one,
 * so ticks move to another signal if they can. */
void ticks_avoid_signalfd(const sigset_t *watched);

#endif
