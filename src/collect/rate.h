/* Counts a recording's samples, and lowers its rate as they gather; see common/budget.h. */
#ifndef WICK_COLLECT_RATE_H
#define WICK_COLLECT_RATE_H

#include "common/budget.h"
#include "common/options.h"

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
    rate->bytes += bytes;
    rate->samples++;
    if (rate->falls && rate->level < RATE_LEVELS - 1 &&
        rate->samples >= (uint64_t)rate_level(rate->level + 1).first_sample)
        rate->level++;
}

/* An event from outside never samples the half interval that a thread runs, on average, before it
 * ends or gets another event. Given the count of such tails, returns the level that keeps them to a
 * small share of the sampled time. Level 1 is not worth a change of events. */
static inline uint32_t rate_level_outside(const struct rate *rate, uint32_t current,
                                          int64_t sampled_ns, int64_t tails)
{
    /* The gap between the two keeps the level from swinging. */
    enum { RATIO_TO_SLOW_DOWN = 50, RATIO_TO_STAY = 32 };
    for (uint32_t level = rate->level; level > 1; level--)
        if (tails * rate_interval_ns(rate->own_interval_ns, level) / 2 <=
            sampled_ns / (level > current ? RATIO_TO_SLOW_DOWN : RATIO_TO_STAY))
            return level;
    return 0;
}

#endif
