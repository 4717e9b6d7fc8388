/* A CPU timer for each thread, to which the worker may add a perf event. */
#ifndef WICK_HOST_SAMPLING_ENGINE_THREAD_TIMERS_H
#define WICK_HOST_SAMPLING_ENGINE_THREAD_TIMERS_H

#include "host/sampling/engine/engine.h"

extern const struct tick_engine thread_timers_engine;

/* Returns once no more perf ticks will come. */
void thread_timers_refuse_perf(void);

/* The host wants the tick signal from a signalfd, as PostgreSQL does. Only the kernel can feed one,
 * so ticks move to another signal if they can. */
void thread_timers_avoid_signalfd(const sigset_t *watched);

#endif
