/* setitimer: one timer for the process, and the last resort. */
#ifndef WICK_HOST_SAMPLING_ENGINE_ITIMER_H
#define WICK_HOST_SAMPLING_ENGINE_ITIMER_H

#include "host/sampling/engine/engine.h"

extern const struct tick_engine itimer_engine;

/* The host wants ITIMER_PROF for itself. */
void itimer_yield(void);

#endif
