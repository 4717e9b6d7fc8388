/* The period at which a process's allocations are sampled. It grows and shrinks so that samples
 * come at the rate of common/budget.h, but for a credit that a short run or a burst may use up. */
#ifndef WICK_HOST_HOOKS_HEAP_BUDGET_H
#define WICK_HOST_HOOKS_HEAP_BUDGET_H

#include "common/budget.h"
#include "host/hooks/byte_sampler.h"

#include <stdatomic.h>

/* Threads share this without a lock: a race only loses the booking of a sample. */
struct heap_budget {
    _Atomic uint64_t period;
    _Atomic int64_t spent_ns, last_cpu_ns;
};

struct period_range {
    uint64_t finest, coarsest;
};

/* What remains is a small part of what is allocated, so a leak of 50 MB among other blocks is off
 * by 10% at the default period already. The budget never makes that worse. */
static inline struct period_range heap_period_range(uint64_t period)
{
    return (struct period_range){MAX(period / FINE_PERIOD_DIVISOR, 1), period};
}

/* MAX evaluates an argument twice, and another thread may change the period in between. */
static inline uint64_t heap_budget_period(const struct heap_budget *shared, uint64_t finest)
{
    uint64_t period = shared->period;
    return MAX(period, finest);
}

static inline int64_t heap_sample_cost_ns(void)
{
    return rate_interval_ns(0, RATE_LEVELS - 1);
}

static inline int64_t heap_credit_ns(void)
{
    enum { CREDIT_LEVEL = RATE_LEVELS - 2 };
    return rate_level(CREDIT_LEVEL).first_sample * heap_sample_cost_ns();
}

/* Whether the next sample is within the budget even if no CPU time has passed. */
static inline bool heap_budget_has_credit(const struct heap_budget *shared)
{
    return shared->spent_ns + heap_sample_cost_ns() <= heap_credit_ns();
}

/* Books one sample, at this CPU time of the process. */
static inline void heap_budget_spend(struct heap_budget *shared, struct period_range range,
                                     int64_t cpu_ns)
{
    int64_t credit_ns = heap_credit_ns();
    int64_t run_ns = cpu_ns - atomic_exchange(&shared->last_cpu_ns, cpu_ns);
    struct budget budget = {shared->spent_ns};
    bool is_over = budget_spend(&budget, heap_sample_cost_ns(), MAX(run_ns, 0), 1, credit_ns);
    /* No debt is kept, or a quiet stretch after a burst would be sampled as coarsely. */
    shared->spent_ns = MIN(budget.spent_ns, credit_ns);
    uint64_t period = heap_budget_period(shared, range.finest);
    shared->period = MIN(is_over ? period + period / 2 + 1 : period - period / 3, range.coarsest);
}

#endif
