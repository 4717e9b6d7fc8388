/* Tells when a thread's hooked events come so fast that walking for each would slow it down. */
#ifndef WICK_HOST_HOOKS_STORM_H
#define WICK_HOST_HOOKS_STORM_H

#include "common/macros.h"
#include "host/signal/channel.h"

/* A thread has 20,000 samples a second, and may save up a second's worth. */
#define STORM_SAMPLE_NS (50 * NS_PER_US)
#define STORM_SAVINGS_NS NS_PER_S

/* Counts one sample against a clock that starts at 0. Needs the channel entered. */
static inline bool storm_rages(int64_t *spent_until_ns, int64_t now_ns)
{
    *spent_until_ns = MAX(*spent_until_ns, now_ns - STORM_SAVINGS_NS);
    if (*spent_until_ns > now_ns || channel_is_crowded())
        return true;
    *spent_until_ns += STORM_SAMPLE_NS;
    return false;
}

#endif
