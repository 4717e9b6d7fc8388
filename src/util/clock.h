#ifndef WICK_UTIL_CLOCK_H
#define WICK_UTIL_CLOCK_H

#include "common/macros.h"

#include <time.h>

/* Returns -1 if the clock cannot be read, as when its process is gone. */
static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    return clock_gettime(clock, &now) == 0 ? now.tv_sec * NS_PER_S + now.tv_nsec : -1;
}

#endif
