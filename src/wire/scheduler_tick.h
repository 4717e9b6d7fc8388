/* How often the kernel looks at CPU timers. */
#ifndef WICK_WIRE_SCHEDULER_TICK_H
#define WICK_WIRE_SCHEDULER_TICK_H

#include "common/macros.h"

#include <stdbool.h>

/* Both take the resolution of CLOCK_MONOTONIC_COARSE, which under Linux is the tick. gVisor claims
 * 1 ns. Its timers also fire inside system calls. */
static inline bool ticks_are_gvisors(int64_t resolution_ns)
{
    return resolution_ns == 1;
}

static inline int64_t scheduler_tick_ns(int64_t resolution_ns)
{
    return ticks_are_gvisors(resolution_ns) ? 10 * NS_PER_MS : resolution_ns;
}

#endif
