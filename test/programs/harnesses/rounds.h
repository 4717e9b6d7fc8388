// With CPU_CLOCK, a round takes 10 ns of CPU time, so that the machine's speed changes no figure.
#ifndef WICK_TEST_ROUNDS_H
#define WICK_TEST_ROUNDS_H

#include <cstdlib>
#include <ctime>

static const bool is_timed = std::getenv("CPU_CLOCK");

static long cpu_ns()
{
    timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

#define REPEAT(rounds, step)                                  \
    long end = is_timed ? cpu_ns() + 10 * (rounds) : 0;       \
    do {                                                      \
        for (long i = is_timed ? 5000 : (rounds); i > 0; i--) \
            step;                                             \
    } while (is_timed && cpu_ns() < end)

#endif
