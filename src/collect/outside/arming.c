/* Puts events on a process. */
#include "collect/outside/state.h"
#include "collect/perf_ticks.h"
#include "util/clock.h"
#include "util/limits.h"
#include "util/proc.h"

#include <errno.h>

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

int outside_prepare(struct outside *outside, struct error *error)
{
    struct perf_plan *plan = &outside->plan;
    outside->perf = PERF_REFUSED;
    raise_own_limits();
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
    return 0;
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

int outside_attach(struct outside *outside, pid_t pid, struct error *error)
{
    struct process_table *table = outside->table;
    table->sees_all = false; /* for a count of children has those from before */
    outside->is_attached = true;
    struct process *process = process_table_add(table, pid, NULL);
    process_read_clock(table, process);
    process->excluded_ns = process->cpu_ns;
    process->is_left_out = false;
    proc_read_name(pid, pid, process->program, sizeof process->program);
    if (pid == table->root_pid)
        memcpy(table->root_program, process->program, sizeof table->root_program);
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

/* Those that it started before we came. */
static void notice_children(struct outside *outside, pid_t pid)
{
    pid_list children = {0};
    proc_list_children(pid, &children);
    outside_drain(outside);
    vector_each (child, &children) {
        const struct process *known = process_table_find(outside->table, *child);
        if (!known || (!known->remote && !known->host))
            launches_count(&outside->table->launches, *child, "", false);
    }
    vector_free(&children);
}

static bool refuse(struct outside *outside, const struct error *error)
{
    if (error->message[0])
        aggregator_add_note(outside->table->aggregator,
                            "A program without libwick.so, such as a static one, needs perf events "
                            "to be sampled, and is [unsampled]: %s.",
                            error->message);
    return false;
}

bool outside_adopt(struct outside *outside, struct process *process)
{
    struct error error = {""};
    if (outside->perf == PERF_UNTRIED && outside_prepare(outside, &error) == 0)
        watch_rings(outside);
    if (outside->perf == PERF_REFUSED)
        return refuse(outside, &error);

    outside_drain(outside);
    if (process->state != PROCESS_UNSAMPLED)
        return process->state == PROCESS_REMOTE;
    bool is_new = !process->remote;
    if (is_new)
        watch_process(outside, process, NULL);
    begin_sampling(outside, process);
    if (arm_threads(outside, process, is_new && outside->scope == OUTSIDE_UNJOINED, &error) == 0) {
        notice_children(outside, (pid_t)process->pid);
        return true;
    }
    outside_release(outside, process);
    process->state = PROCESS_UNSAMPLED;
    return refuse(outside, &error);
}
