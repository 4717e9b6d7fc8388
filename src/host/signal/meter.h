/* Weighs a thread's ticks by CPU time. The worker then fits the weights to the thread's clock. */
#ifndef WICK_HOST_SIGNAL_METER_H
#define WICK_HOST_SIGNAL_METER_H

#include "common/budget.h"

#include <stdbool.h>
#include <stdint.h>

struct tick {
    bool is_perf;
    uint32_t level; /* of a perf event's rate */
};

struct meter {
    int64_t start_ns;     /* the thread's clock when it was armed */
    int64_t excluded_ns;  /* of the thread's clock: before the start, paused, lost, or blocked */
    int64_t accounted_ns; /* the rest of it, as far as samples have gone */
    int64_t reported_ns;  /* accounted_ns when the clock was last sent */
    int64_t last_cpu_ns, last_user_ns, last_kernel_ns; /* at the last timer tick */
    int64_t deferred_ns; /* of ticks that were skipped, and that the next sample stands for too */
    int64_t stride_ns;   /* the least that a sample must stand for, so that the budget holds */
    struct budget budget;
    int64_t ignores_perf_until_ns;     /* 0, or the event is about to go; see switch_watch.h */
    uint32_t timer_level, asked_level; /* of rate; the second is for its perf event */
    bool has_perf;
    bool is_costly; /* its last sample may have taken more than its share */
    bool has_timer_tick;
    bool stayed_in_kernel; /* since the last timer tick, as far as perf ticks tell */
};

struct weight {
    int64_t ns;     /* 0 if the tick needs no sample */
    int64_t cpu_ns; /* as in struct sample_record */
    bool exact;     /* measured, rather than estimated */
};

/* Starts the meter of a thread, which need not be the caller. is_new says that the thread's clock
 * starts now. */
void meter_start(struct meter *meter, uint32_t tid, bool is_new);

struct weight meter_weigh(struct meter *meter, struct tick tick, int timer);

/* Measures what a sample costs, and sets the stride by that. */
struct sample_start {
    int64_t time_ns, cpu_ns;
};
struct sample_start meter_begin_sample(const struct meter *meter);
void meter_end_sample(struct meter *meter, struct sample_start start, int64_t weight_ns);

/* After a perf tick: asks the worker for a slower event, if it is time for one. */
void meter_follow_rate(struct meter *meter, uint32_t thread_id);

/* The calling thread's CPU time that samples stand for, or 0 if it cannot be read. */
int64_t meter_read(const struct meter *meter);

/* The same for a thread's last report, but without a stretch at its end that no tick could see. */
int64_t meter_read_at_end(const struct meter *meter, bool has_timer);

/* Takes all time since the last sample out of the profile, and returns it. */
int64_t meter_exclude(struct meter *meter);

/* Takes out time that the handler has just spent, and that the next tick is not to stand for. */
void meter_skip(struct meter *meter, int64_t ns);

static inline void meter_account(struct meter *meter, struct weight weight)
{
    meter->accounted_ns += weight.ns;
    if (weight.cpu_ns)
        meter->accounted_ns = meter->reported_ns = weight.cpu_ns;
}

/* The first expiry is 1 ns away, so that a short thread is sampled at any tick that it meets. */
bool timer_set_period(int timer, int64_t period_ns);

#endif
