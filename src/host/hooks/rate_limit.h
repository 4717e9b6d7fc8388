/* Tells when a thread's hooked events come so fast that walking for each would slow it down. */
#ifndef WICK_HOST_HOOKS_RATE_LIMIT_H
#define WICK_HOST_HOOKS_RATE_LIMIT_H

#include "common/macros.h"
#include "host/signal/channel.h"

/* A thread has 20,000 samples a second, and may save up a second's worth. */
#define RATE_LIMIT_SAMPLE_NS (50 * NS_PER_US)
#define RATE_LIMIT_BURST_NS NS_PER_S

/* Takes one sample from a token bucket, or returns true if it is empty. The bucket is
 * *spent_until_ns, which starts at 0. The caller must have entered the channel. */
static inline bool rate_limit_exceeded(int64_t *spent_until_ns, int64_t now_ns)
{
    *spent_until_ns = MAX(*spent_until_ns, now_ns - RATE_LIMIT_BURST_NS);
    if (*spent_until_ns > now_ns || channel_is_crowded())
        return true;
    *spent_until_ns += RATE_LIMIT_SAMPLE_NS;
    return false;
}

#endif
