#ifndef WICK_UTIL_CLOCK_H
#define WICK_UTIL_CLOCK_H

#include "common/macros.h"
#include "raw_syscall.h"
#include "wire/scheduler_tick.h"

#include <sys/syscall.h>
#include <time.h>

/* Returns -1 if the clock cannot be read, as when its process is gone. Not through the C library,
 * whose function libfaketime replaces: our times must agree with the kernel's and the hosts'. */
static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    long result = raw_syscall(SYS_clock_gettime, clock, (long)&now, 0, 0, 0, 0);
    return result == 0 ? now.tv_sec * NS_PER_S + now.tv_nsec : -1;
}

/* The scheduler's, which CPU timers cannot beat. */
static inline int64_t clock_tick_ns(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return scheduler_tick_ns(tick.tv_nsec);
}

#endif
