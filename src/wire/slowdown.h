/* The page that `wick compare` shares with the hosts of its control run, in which it slows the
 * command on purpose. docs/compare.md says why.
 *
 * All threads are held up in the same part of each cycle of the monotonic clock. They thus run side
 * by side as they always do, and contend for locks and caches as much. */
#ifndef WICK_WIRE_SLOWDOWN_H
#define WICK_WIRE_SLOWDOWN_H

#include "common/macros.h"

#include <stdatomic.h>

#define SLOWDOWN_VARIABLE "WICK_SLOWDOWN" /* holds the page's path */
#define SLOWDOWN_CYCLE_NS (24 * NS_PER_MS)

struct slowdown_page {
    /* Written by wick compare: */
    int64_t percent; /* how long a piece of work is to take: 300 is three times as long */
    _Atomic int64_t valid_until_ns; /* is renewed, so that the slowdown ends if wick is killed */

    _Atomic int64_t spun_ns; /* the CPU time that hosts have spun away, which no sample has */
};

#endif
