#include "collect/sources/perf/arming.h"

#include "aggregate/aggregator.h"
#include "collect/sources/perf/perf_ticks.h"
#include "collect/sources/perf/tracking.h"
#include "util/clock.h"
#include "util/proc.h"

#include <errno.h>
#include <sys/epoll.h>

enum { MAX_SCANS = 4 };

void perf_connect(struct sources *sources, struct perf_source *perf)
{
    sources->perf = perf;
    sources->remotes.kernel = perf->kernel;
    perf->kernel = (struct kernel_symbols){0};
    vector_each (ring, &perf->rings.list)
        epoll_ctl(sources->epoll_fd, EPOLL_CTL_ADD, ring->fd,
                  &(struct epoll_event){.events = EPOLLIN});
}

/* Returns 0 or errno. */
static int arm_thread(struct perf_source *perf, const struct process *process, pid_t tid,
                      bool needs_watcher)
{
    pid_t pid = (pid_t)process->pid;
    int result = needs_watcher
                     ? perf_events_add(&perf->events, &perf->rings, perf->plan.watcher, pid, tid)
                     : 0;
    if (result == 0)
        result =
            perf_events_add(&perf->events, &perf->rings,
                            perf_plan_sampler(&perf->plan, process->perf_outlives_exec), pid, tid);
    if (result)
        return result;
    struct remote_thread *thread = remote_thread(process->handles->remote, tid);
    thread->armed_ns = clock_ns(CLOCK_MONOTONIC);
    proc_read_name(pid, tid, thread->name, sizeof thread->name);
    return 0;
}

/* A thread that starts meanwhile inherits its creator's events, if that one has them yet. So the
 * list is read until it holds no thread that has neither been armed nor reported its fork. */
int perf_arm_threads(struct sources *sources, const struct process *process, bool needs_watcher)
{
    pid_t pid = (pid_t)process->pid;
    const struct remote *remote = process->handles->remote;
    int64_t program_since_ns = process->facts.since_ns;
    int failure = 0;
    size_t armed = 0, before = SIZE_MAX;
    for (int scan = 0; scan < MAX_SCANS && armed != before && !failure; scan++) {
        pid_list tids = {0};
        proc_list_threads(pid, &tids);
        if (scan > 0)
            outside_drain(sources);
        before = armed;
        bool has_made_exec = process->facts.since_ns != program_since_ns;
        for (size_t i = 0; !has_made_exec && i < tids.count && !failure; i++) {
            const struct remote_thread *known = htab_find(remote->threads, &tids.items[i]);
            if (known && known->armed_ns != INT64_MAX)
                continue;
            int result = arm_thread(sources->perf, process, tids.items[i], needs_watcher);
            armed += result == 0;
            /* An exiting thread may be refused in any way. */
            if (result && (result == EMFILE || proc_task_status(pid, tids.items[i]).is_live))
                failure = result;
        }
        if (scan == 0)
            sources_inspect_remote(sources, process);
        vector_free(&tids);
    }
    return failure ?: armed ? 0 : ESRCH;
}

/* The process may need them again: a fork's hello can be heard after the exec that followed it. */
static void close_samplers(struct sources *sources, const struct process *process)
{
    perf_events_close_samplers(&sources->perf->events, (pid_t)process->pid);
    if (process->handles->remote)
        remote_forget_samplers(process->handles->remote);
}

void perf_start(struct sources *sources, const struct process *process)
{
    bool has_event = process->has_perf, is_new = !process->handles->remote;
    int error_number = 0;
    if (is_new)
        sources_add_remote(sources, process, NULL);
    sources_read_clock(sources, process, 0);
    REPORT(sources, ON_ARMING, process);
    if (has_event)
        sources_inspect_remote(sources, process);
    else
        error_number = perf_arm_threads(sources, process, is_new || process->perf_outlives_exec);
    if (process->state != PROCESS_REMOTE) /* an exec has removed the events, and is a new launch */
        return;
    if (error_number == 0) {
        if (process->perf_outlives_exec)
            aggregator_note_perf(sources->aggregator);
        REPORT(sources, ON_STARTED, process, .method = METHOD_PERF);
        return;
    }
    struct error why;
    perf_ticks_explain(error_number, &why);
    close_samplers(sources, process);
    remote_end_image(process->handles->remote);
    sources_report_refusal(sources, process, METHOD_PERF, error_number == ESRCH ? NULL : &why);
}

void perf_stop(struct sources *sources, const struct process *process)
{
    if (sources->perf && !process->perf_outlives_exec)
        close_samplers(sources, process);
    if (process->handles->remote)
        remote_end_image(process->handles->remote);
}
