#include "collect/actions.h"

#include "collect/sources/agents.h"
#include "collect/sources/discovery.h"
#include "collect/sources/perf/arming.h"
#include "collect/sources/perf/perf_rest.h"
#include "collect/sources/perf/tracking.h"
#include "collect/sources/traced.h"
#include "trace/hazards.h"
#include "trace/tracer.h"
#include "wire/slowdown.h"

void actions_probe_outside(struct sources *sources, const struct process *process, bool opens_perf)
{
    struct permissions may = sources->tree->permissions;
    if (!sources->tree->has_probed_outside) {
        may.is_control_run = getenv(SLOWDOWN_VARIABLE);
        if (may.is_control_run) {
            fail(&may.perf_samples.why, "only a tracer can slow a process for a control run");
            opens_perf = false;
        }
        struct perf_source *perf =
            opens_perf ? perf_source_open(sources->sampling, &may.perf_samples.why) : NULL;
        if (perf)
            perf_connect(sources, perf);
        may.perf_samples.is_denied = !sources->perf;
        may.perf_misses_kernel = sources->perf && sources->perf->plan.sampler.exclude_kernel;
        may.tracing.is_denied = tracer_check(&may.tracing.why) < 0;
    }
    REPORT(sources, ON_OUTSIDE_PROBED, process, .permissions = &may);
}

static void list_children(struct sources *sources, const struct process *parent)
{
    pid_list children = {0};
    proc_list_children((pid_t)parent->pid, &children);
    if (sources->perf && children.count) /* its records tell which have inherited an event */
        outside_drain(sources);
    discover_children(sources, parent, &children);
    vector_free(&children);
}

static void measure_gaps(struct sources *sources, const struct process *process)
{
    bool misses_kernel = sources->tree->permissions.perf_misses_kernel;
    REPORT(sources, ON_PERF_GAPS, process,
           .gaps = {misses_kernel ? proc_kernel_ns((pid_t)process->pid) : 0,
                    process->handles->remote->missed_ns,
                    sources->rate.falls && perf_is_restless(process)});
}

static void start(struct sources *sources, const struct action *action)
{
    const struct process *process = action->process;
    if (action->kind != ACTION_INJECT_AGENT) /* a record may tell of a fork or an exec */
        outside_drain(sources);
    if (process->choice.method != action->method || sources->tree->is_finishing)
        return;
    if (action->kind == ACTION_INJECT_AGENT)
        agents_inject(sources, process);
    else if (action->kind == ACTION_START_TRACING)
        traced_start(sources, process, action->method);
    else
        perf_start(sources, process);
}

static void carry_out(struct sources *sources, const struct action *action)
{
    const struct process *process = action->process;
    switch (action->kind) {
    case ACTION_FIND_LAUNCH:
        discover_launch(sources, action->launch.pid, action->launch.may_be_sandboxed);
        break;
    case ACTION_LIST_CHILDREN:
        list_children(sources, process);
        break;
    case ACTION_PROBE_OUTSIDE:
        actions_probe_outside(sources, process, action->method != METHOD_TRACING);
        break;
    case ACTION_CHECK_HAZARDS:
        REPORT(sources, ON_HAZARDS, process, .hazards = trace_hazards((pid_t)process->pid));
        break;
    case ACTION_MEASURE_GAPS:
        measure_gaps(sources, process);
        break;
    case ACTION_FIND_RUNTIME:
        agents_search(sources, process);
        break;
    case ACTION_INJECT_AGENT:
    case ACTION_START_PERF:
    case ACTION_START_TRACING:
        start(sources, action);
        break;
    case ACTION_STOP_PERF:
        perf_stop(sources, process);
        break;
    case ACTION_STOP_TRACING:
        traced_stop(sources, process);
        break;
    case ACTION_REPORT:
    case ACTION_EXPLAIN:
    case ACTION_WATCH_END:
    case ACTION_FIND_PARENT:
        break; /* sources_report does these at once */
    }
}

void actions_run(struct sources *sources)
{
    action_list actions = sources->waiting;
    sources->waiting = (action_list){0};
    /* What follows from an action comes before the next one, so that a method starts while the
     * facts that it was chosen for still hold. */
    vector_each (action, &actions) {
        carry_out(sources, action);
        actions_run(sources);
    }
    vector_free(&actions);
}
