#include "collect/sources/perf/perf_rest.h"

#include "collect/sources/perf/perf_source.h"
#include "collect/sources/remote/remote.h"
#include "util/clock.h"
#include "util/proc.h"

enum { SAMPLES_PER_PROBE = 8, PROBES_PER_SPAN = 8 };

/* Inherited events are switched together, and those that outlive an exec also count the total. */
static bool may_rest(const struct process *process)
{
    return !process->perf_outlives_exec && !process->handles->remote->rest.shares_events;
}

/* The kernel tells only each thread's switches. Samples pick threads by their CPU time, so the mean
 * of their switches for each unit of that time is the process's. */
void perf_count_switches(const struct process *process, pid_t tid)
{
    struct perf_rest *rest = &process->handles->remote->rest;
    struct schedule schedule;
    if (!may_rest(process) || ++rest->samples % SAMPLES_PER_PROBE)
        return;
    if (proc_schedule((pid_t)process->pid, tid, &schedule) && schedule.cpu_ns > 0)
        rest->switches_per_cpu_ns += (double)schedule.turns / (double)schedule.cpu_ns;
    if (rest->samples < SAMPLES_PER_PROBE * PROBES_PER_SPAN)
        return;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC), cpu_ns = proc_cpu_ns((pid_t)process->pid);
    int64_t span_ns = now_ns - MAX(rest->since_ns, process->facts.since_ns);
    int64_t spent_ns = cpu_ns - rest->since_cpu_ns;
    int64_t switches = (int64_t)(rest->switches_per_cpu_ns / PROBES_PER_SPAN * (double)spent_ns);
    rest->is_restless = spent_ns < switches * SHORT_BURST_NS &&
                        span_ns / NS_PER_MS * RESTLESS_PROCESS_SWITCHES_PER_S / 1000 < switches;
    rest->samples = 0;
    rest->switches_per_cpu_ns = 0;
    rest->since_ns = now_ns;
    rest->since_cpu_ns = cpu_ns;
}

bool perf_is_restless(const struct process *process)
{
    return may_rest(process) && process->handles->remote->rest.is_restless;
}

void perf_rest_unused(struct sources *sources)
{
    if (!sources->perf)
        return;
    vector_each (row, &sources->tree->rows) {
        const struct process *process = *row;
        struct remote *remote = process->handles->remote;
        bool rests = remote && process->tracing == METHOD_TRACING_OVER_PERF && may_rest(process);
        if (remote && remote->rest.is_resting != rests) {
            remote->rest.is_resting = rests;
            perf_events_switch_samplers(&sources->perf->events, (pid_t)process->pid, !rests);
        }
    }
}
