/* Counts a recording's samples, and lowers its rate as they gather; see common/rate_levels.h. */
#ifndef WICK_COLLECT_RATE_H
#define WICK_COLLECT_RATE_H

#include "common/options.h"
#include "common/rate_levels.h"

struct rate {
    int64_t own_interval_ns;
    bool falls;
    uint32_t level;
    uint64_t samples, bytes;
};

static inline struct rate rate_new(const struct sampling_options *sampling)
{
    return (struct rate){.own_interval_ns = sampling->interval_ns,
                         .falls = !options_give_interval(sampling),
                         .level = sampling->first_level};
}

static inline int64_t rate_current_ns(const struct rate *rate)
{
    return rate_interval_ns(rate->own_interval_ns, rate->level);
}

/* bytes is what the sample took in a ring. */
static inline void rate_count_sample(struct rate *rate, uint64_t bytes)
{
    enum { SAMPLES_PER_LEVEL = 1400 };
    rate->bytes += bytes;
    if (++rate->samples % SAMPLES_PER_LEVEL == 0 && rate->falls && rate->level < RATE_LEVELS - 1)
        rate->level++;
}

#endif
