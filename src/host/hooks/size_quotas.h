/* While a thread is over its rate limit, tells the blocks that cause that from the rare ones beside
 * them. Only a walk would give the caller, so blocks go by their size. */
#ifndef WICK_HOST_HOOKS_SIZE_QUOTAS_H
#define WICK_HOST_HOOKS_SIZE_QUOTAS_H

#include "common/macros.h"

#include <stdbool.h>
#include <stdint.h>

enum { SIZE_CLASS_BITS = 4, SIZE_QUOTA_COUNT = 256, SIZE_QUOTA_BURST = 64 };
#define SIZE_QUOTA_SAMPLE_NS (10 * NS_PER_MS)

/* A token bucket for each sixteenth of a power of two. Threads share this without a lock: a race
 * only loses the booking of a sample. All zero is full. */
struct size_quotas {
    _Atomic int64_t spent_until_ns[SIZE_QUOTA_COUNT];
};

static inline bool size_quotas_take(struct size_quotas *quotas, uint64_t size, int64_t now_ns)
{
    int shift = 63 - __builtin_clzll(size | 1 << SIZE_CLASS_BITS) - SIZE_CLASS_BITS;
    uint64_t size_class = ((uint64_t)shift << SIZE_CLASS_BITS) + (size >> shift);
    _Atomic int64_t *bucket = &quotas->spent_until_ns[size_class % SIZE_QUOTA_COUNT];
    int64_t spent_until_ns = *bucket;
    spent_until_ns = MAX(spent_until_ns, now_ns - SIZE_QUOTA_BURST * SIZE_QUOTA_SAMPLE_NS);
    if (spent_until_ns >= now_ns)
        return false;
    *bucket = spent_until_ns + SIZE_QUOTA_SAMPLE_NS;
    return true;
}

#endif
