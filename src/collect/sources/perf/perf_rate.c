#include "collect/sources/perf/perf_rate.h"

#include "collect/sources/perf/arming.h"
#include "collect/sources/perf/tracking.h"

#include <errno.h>

enum { MAX_NEW_EVENTS = 16384 };

static bool has_sampler(const struct process *process)
{
    return process->has_perf && !process->has_ended;
}

/* Closing an event takes it from all who inherited it, so each of those must be known. */
static bool may_replace_samplers(const struct sources *sources)
{
    size_t threads = 0;
    vector_each (process, &sources->tree->rows) {
        if (!has_sampler(*process))
            continue;
        if ((*process)->state != PROCESS_REMOTE)
            return false;
        threads += htab_elements((*process)->handles->remote->threads);
    }
    return !sources->perf->has_lost_records &&
           threads * sources->perf->rings.list.count <= MAX_NEW_EVENTS;
}

/* Returns whether every thread got one. They are disabled. */
static bool add_samplers(struct sources *sources)
{
    const struct tree *tree = sources->tree;
    vector_each (process, &tree->rows)
        if (has_sampler(*process))
            remote_forget_samplers((*process)->handles->remote);
    for (size_t i = 0; i < tree->rows.count; i++) { /* a fork adds a row meanwhile */
        const struct process *process = tree->rows.items[i];
        int error_number = has_sampler(process) ? perf_arm_threads(sources, process, false) : 0;
        if (error_number && error_number != ESRCH)
            return false;
    }
    return !sources->perf->has_lost_records;
}

static void replace_samplers(struct sources *sources, uint32_t level)
{
    struct perf_source *perf = sources->perf;
    struct perf_event_attr before = perf->plan.sampler;
    perf_events old = perf_events_take_samplers(&perf->events);
    perf->plan.sampler.sample_period = rate_perf_period_ns(perf->rate.own_interval_ns, level);
    perf->plan.sampler.disabled = 1;
    bool is_whole = add_samplers(sources);
    perf->plan.sampler.disabled = 0;
    perf_events fresh = perf_events_take_samplers(&perf->events);

    if (is_whole) {
        perf_events_disable(&old);
        outside_drain(sources); /* while samples still weigh the old period */
        perf_events_enable(&fresh);
        perf->retired_count += perf_events_count(&old);
        perf->period = (int64_t)perf->plan.sampler.sample_period;
        perf->level = level;
        vector_each (process, &sources->tree->rows)
            if (has_sampler(*process))
                (*process)->handles->remote->rest.is_resting = false;
    } else { /* a process may have dropped the rights by which it got its first events */
        perf->plan.sampler = before;
        perf->keeps_period = true;
    }
    perf_events *kept = is_whole ? &fresh : &old;
    vector_each (event, kept)
        vector_push(&perf->events, *event);
    kept->count = 0;
    perf_events_close_all(&old);
    perf_events_close_all(&fresh);
}

void perf_follow_rate(struct sources *sources)
{
    struct perf_source *perf = sources->perf;
    if (!perf || perf->keeps_period)
        return;
    uint32_t level = rate_level_outside(&perf->rate, perf->level, perf->sampled_ns, perf->tails);
    if (level == perf->level || level < sources->sampling->first_level)
        return;
    outside_drain(sources);
    if (may_replace_samplers(sources))
        replace_samplers(sources, level);
}
