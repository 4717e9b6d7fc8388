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

/* A heap is sampled more finely than was asked for as long as that costs about 1% of the CPU time.
 * A sample takes some 70 microseconds with the worker's part. */
enum { FINE_PERIOD_DIVISOR = 8 };
#define FINE_SAMPLE_NS (10 * NS_PER_MS)
#define FINE_BURST_NS (1500 * FINE_SAMPLE_NS)

/* Takes one such sample from the process's bucket. A race only grants a few more. */
bool fine_rate_exceeded(void);

#endif
