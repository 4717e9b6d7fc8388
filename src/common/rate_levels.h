/* Unless the user chooses an interval, sampling slows down by levels as a recording grows. The
 * worker sets the recording's level, and each thread follows as far as its age allows. */
#ifndef WICK_COMMON_RATE_LEVELS_H
#define WICK_COMMON_RATE_LEVELS_H

#include "common/macros.h"

#include <stdint.h>

enum { RATE_LEVELS = 4 };

/* Level 0 has the recording's own interval. Primes stay out of step with round periods. */
static inline int64_t rate_interval_ns(int64_t own_interval_ns, uint32_t level)
{
    static const int32_t intervals_us[RATE_LEVELS] = {0, 1931, 3877, 9743};
    return level ? intervals_us[MIN(level, RATE_LEVELS - 1)] * NS_PER_US : own_interval_ns;
}

#endif
