/* Puts events on a process. */
#include "collect/sources/perf/perf_ticks.h"
#include "collect/sources/state.h"
#include "util/clock.h"
#include "util/limits.h"
#include "util/proc.h"

#include <errno.h>
#include <unistd.h>

enum { MAX_SCANS = 4 };

static int read_kernel_symbols(struct kernel_symbols *symbols, struct error *error)
{
    FILE *kallsyms = fopen("/proc/kallsyms", "re");
    if (!kallsyms)
        return fail(error, "kernel frames need /proc/kallsyms: %m");
    kernel_symbols_read(symbols, kallsyms);
    fclose(kallsyms);
    return symbols->list.count
               ? 0
               : fail(error, "/proc/kallsyms hides the kernel's addresses: run "
                             "wick as root, with kernel.kptr_restrict at 1 or less");
}

static int prepare_perf(struct outside *outside, struct error *error)
{
    struct perf_plan *plan = &outside->plan;
    if (perf_plan_init(plan, outside->sampling, error) < 0 ||
        (outside->sampling->kernel && read_kernel_symbols(&outside->remotes.kernel, error) < 0) ||
        perf_rings_open(&outside->rings, plan, error) < 0)
        return -1;
    perf_plan_fit(plan, outside->rings.bytes);
    /* A dynamic program that a static one starts will join, and must not pay for a second sampler.
     */
    if (outside->scope == OUTSIDE_UNJOINED)
        plan->sampler.remove_on_exec = 1;
    else
        perf_report_tasks(&plan->sampler);
    outside->perf = PERF_OPEN;
    outside->helps_perf = !plan->counts_events && !outside->sampling->kernel &&
                          outside->sampling->engine != ENGINE_PERF &&
                          tracer_check(&(struct error){0}) == 0;
    return 0;
}

int outside_prepare(struct outside *outside, struct error *error)
{
    const struct sampling_options *sampling = outside->sampling;
    struct error no_perf = {"--engine timer rules them out"}, no_tracing;
    outside->perf = PERF_REFUSED;
    raise_own_limits();
    if (sampling->engine != ENGINE_TIMER && prepare_perf(outside, &no_perf) == 0)
        return 0;
    if (sampling->engine == ENGINE_PERF || options_need_outside(sampling))
        fail(&outside->refusal, "%s", no_perf.message);
    else if (tracer_check(&no_tracing) < 0)
        fail(&outside->refusal, "no perf events (%s), and no traced timers (%s)", no_perf.message,
             no_tracing.message);
    else
        outside->traces = true;
    *error = outside->refusal;
    return outside->traces ? 0 : -1;
}

/* Returns 0 or errno. */
static int arm_thread(struct outside *outside, struct remote *remote, pid_t tid, bool needs_watcher)
{
    pid_t pid = (pid_t)remote->pid;
    int result = needs_watcher ? perf_events_add(&outside->events, &outside->rings,
                                                 outside->plan.watcher, pid, tid)
                               : 0;
    if (result == 0)
        result =
            perf_events_add(&outside->events, &outside->rings, outside->plan.sampler, pid, tid);
    if (result)
        return result;
    struct remote_thread *thread = remote_thread(remote, tid);
    thread->armed_ns = clock_ns(CLOCK_MONOTONIC);
    proc_read_name(pid, tid, thread->name, sizeof thread->name);
    return 0;
}

/* A thread that starts meanwhile inherits its creator's events, if that one has them yet. So the
 * list is read until it holds none that has neither been armed nor reported its fork. */
static int arm_threads(struct outside *outside, struct process *process, bool needs_watcher,
                       struct error *error)
{
    pid_t pid = (pid_t)process->pid;
    struct remote *remote = process->remote;
    int failure = 0;
    size_t armed = 0, before = SIZE_MAX;
    for (int scan = 0; scan < MAX_SCANS && armed != before && !failure; scan++) {
        pid_list tids = {0};
        proc_list_threads(pid, &tids);
        if (scan > 0)
            outside_drain(outside);
        before = armed;
        for (size_t i = 0; process->state == PROCESS_REMOTE && i < tids.count && !failure; i++) {
            const struct remote_thread *known = htab_find(remote->threads, &tids.items[i]);
            if (known && known->armed_ns != INT64_MAX)
                continue;
            int result = arm_thread(outside, remote, tids.items[i], needs_watcher);
            armed += result == 0;
            /* An exiting thread may be refused in any way. */
            if (result && (result == EMFILE || proc_task_status(pid, tids.items[i]).is_live))
                failure = result;
        }
        if (scan == 0)
            inspect_process(process);
        vector_free(&tids);
    }
    *error = (struct error){""};
    return failure ? perf_ticks_explain(failure, error) : armed ? 0 : -1;
}

int outside_attach(struct outside *outside, pid_t pid, bool is_root, struct error *error)
{
    struct process_table *table = outside->table;
    table->sees_all &= outside->traces; /* perf has its own count */
    outside->is_attached = true;
    struct process *process = process_table_add(table, pid, NULL);
    process->own_pid = proc_own_pid(pid);
    process->is_orphan = is_root;
    process->is_noticed = true;
    process->children_ns = process->earlier_children_ns = proc_task_status(pid, pid).children_ns;
    process_read_clock(table, process);
    process->excluded_ns = process->cpu_ns;
    process->is_left_out = false;
    proc_read_name(pid, pid, process->program, sizeof process->program);
    if (pid == table->root_pid)
        memcpy(table->root_program, process->program, sizeof table->root_program);
    if (outside->traces)
        return trace_process(outside, process, error) == 0 ? 0
               : error->message[0]                         ? -1
                                                           : fail(error, "it has ended");
    if (outside->perf != PERF_OPEN)
        return 0;
    watch_process(outside, process, NULL);
    begin_sampling(outside, process);
    if (arm_threads(outside, process, false, error) == 0)
        return 0;
    outside_release(outside, process);
    process->state = PROCESS_UNSAMPLED;
    return error->message[0] ? -1 : fail(error, "it has ended");
}

int outside_await_exec(struct outside *outside, pid_t pid, struct error *error)
{
    outside->plan.sampler.enable_on_exec = 1;
    int result =
        perf_events_add(&outside->events, &outside->rings, outside->plan.sampler, pid, pid);
    return result ? perf_ticks_explain(result, error) : 0;
}

void notice_children(struct outside *outside, struct process *parent)
{
    struct process_table *table = outside->table;
    pid_list children = {0};
    proc_list_children((pid_t)parent->pid, &children);
    outside_drain(outside);
    vector_each (pid, &children) {
        struct process *child = process_table_find(table, *pid);
        if (*pid == getpid() || (!child && !proc_task_status(*pid, *pid).is_live))
            continue;
        if (!child) {
            child = process_table_add(table, *pid, parent);
            child->own_pid = proc_own_pid(*pid);
        }
        if (!child->remote && !child->host && !child->is_noticed)
            launches_count(&table->launches, child->own_pid, "", child->own_pid != *pid);
        child->is_noticed = true;
    }
    vector_free(&children);
}

static bool refuse(struct outside *outside, const struct process *process,
                   const struct error *error)
{
    if (error->message[0] && outside->refusals++ < MAX_NOTED_REFUSALS)
        aggregator_add_note(outside->table->aggregator,
                            "%s has no libwick.so in it, and cannot be sampled from outside: %s.",
                            process->program, error->message);
    return false;
}

bool outside_adopt(struct outside *outside, struct process *process)
{
    struct error error = {""};
    if (outside->perf == PERF_UNTRIED && outside_prepare(outside, &error) == 0)
        watch_rings(outside);
    if (outside->refusal.message[0])
        return refuse(outside, process, &error);

    outside_drain(outside);
    if (process->state != PROCESS_UNSAMPLED)
        return process->state == PROCESS_REMOTE;
    if (outside->traces) {
        if (trace_process(outside, process, &error) < 0)
            return refuse(outside, process, &error);
        aggregator_add_note(outside->table->aggregator,
                            "Programs without libwick.so, such as static ones, were sampled by "
                            "traced timers, at most once a scheduler tick.");
        return true;
    }
    bool is_new = !process->remote;
    if (is_new)
        watch_process(outside, process, NULL);
    begin_sampling(outside, process);
    if (arm_threads(outside, process, is_new && outside->scope == OUTSIDE_UNJOINED, &error) == 0) {
        notice_children(outside, process);
        return true;
    }
    outside_release(outside, process);
    process->state = PROCESS_UNSAMPLED;
    return refuse(outside, process, &error);
}
