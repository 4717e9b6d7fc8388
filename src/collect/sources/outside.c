#include "collect/sources/state.h"
#include "common/macros.h"
#include "util/proc.h"

#include <sys/epoll.h>

struct outside *outside_new(const struct sampling_options *sampling, enum outside_scope scope)
{
    struct outside *outside = xmalloc(sizeof *outside);
    *outside = (struct outside){.sampling = sampling, .scope = scope};
    return outside;
}

void watch_rings(struct outside *outside)
{
    if (outside->perf != PERF_OPEN)
        return;
    vector_each (ring, &outside->rings.list)
        epoll_ctl(outside->table->epoll_fd, EPOLL_CTL_ADD, ring->fd,
                  &(struct epoll_event){.events = EPOLLIN});
    if (outside->plan.sampler.exclude_kernel && !outside->helps_perf)
        aggregator_add_note(outside->table->aggregator,
                            "From outside, perf shows this user only user mode, so %s. Run wick "
                            "as root to see it all.",
                            outside->plan.counts_events ? "events in the kernel are not counted"
                                                        : "time in the kernel is [unsampled]");
}

void outside_connect(struct outside *outside, struct process_table *table)
{
    outside->table = table;
    outside->remotes.aggregator = table->aggregator;
    outside->remotes.files = table->files;
    watch_rings(outside);
    struct process *root = process_table_find(table, table->root_pid);
    if (root && outside->scope == OUTSIDE_ALL) {
        watch_process(outside, root, NULL);
        begin_sampling(outside, root);
        remote_thread(root->remote, root->pid)->armed_ns = 0;
    }
}

void outside_drain(struct outside *outside)
{
    tracing_drain(outside); /* first, while perf has not yet told of an exec or an exit */
    if (outside->perf == PERF_OPEN)
        perf_rings_drain(&outside->rings, track_record, outside);
}

void outside_look_around(struct outside *outside, int64_t now_ns)
{
    if (outside_may_trace(outside))
        tracing_look_around(outside, now_ns);
}

void outside_yield(struct outside *outside, struct process *process)
{
    process->shuns_tracing = true;
    tracing_stop(outside, process);
}

bool outside_may_trace(const struct outside *outside)
{
    return outside->traces || outside->helps_perf;
}

bool outside_traces(const struct outside *outside)
{
    return outside->traces;
}

void outside_release(struct outside *outside, struct process *process)
{
    tracing_stop(outside, process);
    if (process->state != PROCESS_REMOTE)
        return;
    perf_events_close_samplers(&outside->events, (pid_t)process->pid);
    remote_end_image(process->remote);
}

void outside_forget(struct outside *outside, struct process *process)
{
    if (!process->remote)
        return;
    tracing_stop(outside, process);
    if (process->tracer)
        tracer_free(process->tracer);
    outside->has_missed_clock |= outside->perf == PERF_OPEN && proc_cpu_ns((pid_t)process->pid) < 0;
    remote_free(process->remote);
    process->remote = NULL;
}

void outside_tidy(struct outside *outside)
{
    vector_each (process, &outside->table->rows) {
        struct remote *remote = (*process)->remote;
        if (remote && remote->may_lack_mappings) {
            remote_read_mappings(remote);
            remote->may_lack_mappings = false;
        }
    }
    if (outside->scope == OUTSIDE_UNJOINED)
        perf_events_close_ended(&outside->events);
}

int64_t outside_total(const struct outside *outside, bool has_hosts)
{
    bool is_needed = outside->plan.counts_events ||
                     (outside->is_attached && outside->has_missed_clock && !has_hosts);
    return is_needed ? perf_events_count(&outside->events) : -1;
}

bool outside_has_started(const struct outside *outside)
{
    return outside->perf == PERF_OPEN;
}

void outside_stop(struct outside *outside)
{
    perf_events_disable(&outside->events);
    vector_each (process, &outside->table->rows)
        if ((*process)->tracer)
            tracer_ask_to_stop((*process)->tracer);
    vector_each (process, &outside->table->rows)
        outside_yield(outside, *process);
}

void outside_free(struct outside *outside)
{
    perf_events_close_all(&outside->events);
    perf_rings_close(&outside->rings);
    kernel_symbols_free(&outside->remotes.kernel);
    vector_free(&outside->remotes.record);
    vector_free(&outside->traced);
    free(outside);
}
