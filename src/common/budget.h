/* What sampling may cost. Its price is a ratio: for each nanosecond that it takes, the program must
 * run for so many. Unless the user chooses an interval, that ratio rises and the rate falls by
 * levels as samples gather. The worker sets the recording's level, and each thread follows as far
 * as its age allows. */
#ifndef WICK_COMMON_BUDGET_H
#define WICK_COMMON_BUDGET_H

#include "common/macros.h"

#include <stdbool.h>
#include <stdint.h>

enum { RATE_LEVELS = 5 };

/* A level's interval pays for an ordinary sample, and its ratio for whatever costs more. Prime
 * intervals stay out of step with round periods. */
struct rate_level {
    int32_t first_sample, interval_us, ratio;
};

static inline struct rate_level rate_level(uint32_t level)
{
    static const struct rate_level levels[RATE_LEVELS] = {
        {0, 0, 20}, {100, 1931, 25}, {200, 3877, 30}, {1500, 9743, 60}, {2000, 19441, 120}};
    return levels[MIN(level, RATE_LEVELS - 1)];
}

/* Level 0 has the recording's own interval. */
static inline int64_t rate_interval_ns(int64_t own_interval_ns, uint32_t level)
{
    return level ? rate_level(level).interval_us * NS_PER_US : own_interval_ns;
}

/* A perf tick that falls in the kernel is lost. With a round period, a tick that has once fallen in
 * the handling of the scheduler's would do so every time, so such a period is made a little less.
 */
static inline int64_t rate_perf_period_ns(int64_t own_interval_ns, uint32_t level)
{
    enum { ROUND_NS = 10 * NS_PER_US, DETUNING_DIVISOR = 331 };
    int64_t interval_ns = rate_interval_ns(own_interval_ns, level);
    return interval_ns % ROUND_NS ? interval_ns : interval_ns - interval_ns / DETUNING_DIVISOR;
}

/* With an interval that the user has chosen, sampling may still take only a tenth. */
enum { CHOSEN_INTERVAL_RATIO = 10 };

/* With less CPU time than this between context switches, a perf event can add a tenth to it. */
#define SHORT_BURST_NS (100 * NS_PER_US)
/* Such a process loses its events only above this, so that a few loops that wake by the clock keep
 * theirs. */
enum { RESTLESS_PROCESS_SWITCHES_PER_S = 10000 };

/* What sampling has lately cost beyond its share. */
struct budget {
    int64_t spent_ns;
};

/* Books a cost, and the time for which the program has run since the last. Returns whether the
 * excess is more than the credit. */
static inline bool budget_spend(struct budget *budget, int64_t cost_ns, int64_t run_ns, int ratio,
                                int64_t credit_ns)
{
    budget->spent_ns = MIN(MAX(budget->spent_ns + cost_ns - run_ns / ratio, 0), 2 * credit_ns);
    return budget->spent_ns > credit_ns;
}

#endif
