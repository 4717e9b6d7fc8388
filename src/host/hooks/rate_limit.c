#include "host/hooks/rate_limit.h"

#include "host/signal/kernel.h"

bool fine_rate_exceeded(void)
{
    static _Atomic int64_t spent_until_ns = -FINE_BURST_NS;
    int64_t now_ns = kernel_clock_ns(CLOCK_PROCESS_CPUTIME_ID), spent_ns = spent_until_ns;
    if (spent_ns > now_ns + NS_PER_S) /* a fork's clock starts over */
        spent_ns = now_ns - FINE_BURST_NS;
    if (now_ns < 0 || spent_ns > now_ns || channel_is_crowded())
        return true;
    spent_until_ns = MAX(spent_ns, now_ns - FINE_BURST_NS) + FINE_SAMPLE_NS;
    return false;
}
