#include "collect/sources/perf/tracking.h"

#include "collect/sources/perf/perf_rest.h"
#include "collect/sources/perf/perf_source.h"
#include "collect/sources/remote/sample_record.h"
#include "collect/sources/traced.h"
#include "util/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { COPIES_PER_PROBE = 16 };

static void track_fork(struct sources *sources, const struct process *process,
                       const struct perf_record *record)
{
    const struct process *parent = tree_find(sources->tree, (pid_t)record->parent.pid);
    struct remote *parents_remote = parent ? parent->handles->remote : NULL;
    if (!parents_remote)
        return;
    if (record->pid == record->tid) {
        process = REPORT(sources, ON_FORK, parent, .pid = (pid_t)record->pid);
        struct remote *child =
            process->handles->remote ?: sources_add_remote(sources, process, parents_remote);
        parents_remote->rest.shares_events = child->rest.shares_events = true;
    }
    struct remote *remote = process ? process->handles->remote : NULL;
    if (!remote || htab_find(remote->threads, &record->tid))
        return;
    const struct remote_thread *creator = htab_find(parents_remote->threads, &record->parent.tid);
    struct remote_thread *thread = remote_thread(remote, record->tid);
    if (creator) {
        memcpy(thread->name, creator->name, sizeof thread->name);
        thread->armed_ns = creator->armed_ns <= record->time_ns ? 0 : INT64_MAX;
    }
}

static void track_exec(struct sources *sources, const struct process *process, const char *program)
{
    remote_restart(process->handles->remote, program);
    REPORT(sources, ON_EXEC_RECORDED, process, .text = program);
}

/* The exec of a program that we may not read removes the events, and looks like an exit. */
static void notice_hidden_exec(struct sources *sources, const struct process *process)
{
    pid_t pid = (pid_t)process->pid;
    int fd = proc_open(pid, "auxv", O_RDONLY);
    if (fd >= 0)
        close(fd);
    if (fd >= 0 || errno != EACCES || !proc_task_status(pid, pid).is_live)
        return;
    char name[THREAD_NAME_BYTES] = "";
    proc_read_name(pid, pid, name, sizeof name);
    remote_end_image(process->handles->remote);
    REPORT(sources, ON_RENAMED, process, .text = name);
    REPORT(sources, ON_REFUSED, process, .method = METHOD_PERF,
           .text = "it is setuid or unreadable, so only root may sample it");
}

static void track_exit(struct sources *sources, const struct process *process, uint32_t tid)
{
    struct remote *remote = process->handles->remote;
    const struct remote_thread *thread = htab_find(remote->threads, &tid);
    /* The tracer tells of this end too, with the thread's whole time. If the thread were ended
     * here, that time would count again, as a new thread's. */
    if (process->tracing == METHOD_TRACING_OVER_PERF && thread && thread->is_announced)
        return;
    sources->perf->tails += process->state == PROCESS_REMOTE && thread && !thread->is_announced;
    remote_end_thread(remote, tid, 0);
    /* On average, a thread runs for half an interval after its last sample. */
    remote->missed_ns += sources->perf->period / 2;
    if (htab_elements(remote->threads) || process->state != PROCESS_REMOTE)
        return;
    sources_read_clock(sources, process, 0);
    if (process->perf_outlives_exec && !process->has_ended)
        notice_hidden_exec(sources, process);
}

/* Takes in a process whose record of its fork was lost; process is its row, or NULL. A process that
 * has just reported its exit may still be sampled, and is not taken in again. */
static const struct process *track_stray(struct sources *sources, const struct process *process,
                                         pid_t pid)
{
    if (!sources->perf->has_lost_records || proc_linkage(pid) == LINKAGE_UNKNOWN)
        return NULL;
    if (!process)
        process = REPORT(sources, ON_FOUND, sources_find_ancestor(sources, pid), .pid = pid,
                         .found.own_pid = proc_own_pid(pid));
    sources_add_remote(sources, process, NULL);
    sources_inspect_remote(sources, process);
    REPORT(sources, ON_PERF_SAMPLE, process);
    return process;
}

static int64_t weigh(const struct sources *sources, uint64_t samples)
{
    return (int64_t)samples * sources->perf->period;
}

static void track_loss(struct sources *sources, const struct process *process, uint64_t count)
{
    /* The kernel names only the process that came next, which is likely the one that came before.
     */
    if (process && process->handles->remote && process->state == PROCESS_REMOTE) {
        sources_report_loss(sources, process, count, weigh(sources, count));
        process->handles->remote->may_lack_mappings = true;
    }
    sources->perf->has_lost_records = true;
}

/* A copy that is full is of a deep stack if a longer one would have reached the end of the stack's
 * memory. Traced timers would have copied all of that. */
static void probe_full_copy(const struct sources *sources, struct remote *remote,
                            const struct perf_record *record)
{
    if (!policy_may_trace_beside_perf(&sources->tree->permissions, sources->sampling) ||
        (remote->is_go &&
         goroutine_stack_size(&record->sample, false) < record->sample.stack_size) ||
        ++remote->full_copies % COPIES_PER_PROBE)
        return;
    void *bytes = xmalloc(MAX_STACK_COPY_BYTES);
    size_t size = proc_read_memory((pid_t)record->tid, record->sample.registers.value[REGISTER_SP],
                                   bytes, MAX_STACK_COPY_BYTES);
    free(bytes);
    if (size > record->sample.stack_size && size < MAX_STACK_COPY_BYTES)
        remote->missed_ns += COPIES_PER_PROBE * sources->perf->period;
}

/* The kernel's copy ends at the first page that was never touched, such as one of a large local
 * buffer. A read from here maps such pages, without using memory, so that later copies pass them.
 */
static void map_rest_of_copy(struct remote_thread *thread, const struct perf_record *record,
                             size_t full_size)
{
    uint64_t end = record->sample.registers.value[REGISTER_SP] + record->sample.stack_size;
    if (end == thread->short_copy_end)
        return;
    thread->short_copy_end = end;
    size_t size = full_size - record->sample.stack_size;
    void *bytes = xmalloc(size);
    proc_read_memory((pid_t)record->tid, end, bytes, size);
    free(bytes);
}

static void track_sample(struct sources *sources, const struct process *process,
                         const struct perf_record *record)
{
    struct remote *remote = process->handles->remote;
    struct perf_source *perf = sources->perf;
    const struct perf_plan *plan = &perf->plan;
    rate_count_sample(&perf->rate, 0);
    perf_count_switches(process, (pid_t)record->tid);
    perf->sampled_ns += perf->period;
    perf->tails += !remote_thread(remote, record->tid)->is_announced;
    if (record->sample.stack_size == plan->sampler.sample_stack_user)
        probe_full_copy(sources, remote, record);
    else if (record->sample.stack_size &&
             record->sample.stack_size < plan->sampler.sample_stack_user)
        map_rest_of_copy(remote_thread(remote, record->tid), record,
                         plan->sampler.sample_stack_user);
    if (aggregator_is_behind(sources->aggregator)) {
        sources_report_loss(sources, process, 1, weigh(sources, 1));
        return;
    }
    if (plan->counts_events)
        REPORT(sources, ON_COUNTED, process, .time_ns = record->time_ns, .ns = weigh(sources, 1));
    remote_announce(remote, record->tid);
    remote_send_sample(remote, record, SAMPLE_EXACT, weigh(sources, 1), 0);
}

static void track_mapping(struct sources *sources, const struct process *process,
                          const struct mapping *mapping)
{
    struct remote *remote = process->handles->remote;
    remote_add_mapping(remote, mapping);
    if (strcmp(remote->program, process->program) != 0)
        REPORT(sources, ON_NAME_READ, process, .text = remote->program);
}

static void track_record(void *data, const struct perf_event_header *raw)
{
    struct sources *sources = data;
    struct perf_record record;
    if (!perf_record_parse(&record, raw))
        return;
    const struct process *process = tree_find(sources->tree, (pid_t)record.pid);
    if ((!process || !process->handles->remote) && record.type == PERF_RECORD_SAMPLE)
        process = track_stray(sources, process, (pid_t)record.pid);

    if (record.type == PERF_RECORD_FORK)
        track_fork(sources, process, &record);
    else if (record.type == PERF_RECORD_LOST)
        track_loss(sources, process, record.lost);
    else if (record.type == PERF_RECORD_THROTTLE)
        aggregator_add_note(
            sources->aggregator,
            "The kernel held back samples that came faster than "
            "kernel.perf_event_max_sample_rate: their time is [unsampled]. A longer "
            "interval or period avoids that.");
    else if (!process || !process->handles->remote)
        return;
    else if (record.type == PERF_RECORD_EXIT)
        track_exit(sources, process, record.tid);
    else if (record.type == PERF_RECORD_COMM && record.comm.is_exec)
        track_exec(sources, process, record.comm.name);
    else if (record.type == PERF_RECORD_COMM)
        remote_name_thread(process->handles->remote, record.tid, record.comm.name);
    else if (record.type == PERF_RECORD_MMAP2 && process->state == PROCESS_REMOTE)
        track_mapping(sources, process, &record.mapping);
    else if (record.type == PERF_RECORD_SAMPLE &&
             process_takes_perf_sample(process, record.time_ns))
        track_sample(sources, process, &record);
}

void outside_drain(struct sources *sources)
{
    traced_drain(sources);
    if (sources->perf)
        perf_rings_drain(&sources->perf->rings, track_record, sources);
}

void perf_tidy(struct sources *sources)
{
    if (!sources->perf)
        return;
    vector_each (process, &sources->tree->rows) {
        struct remote *remote = (*process)->handles->remote;
        if (remote && remote->may_lack_mappings) {
            remote_read_mappings(remote);
            remote->may_lack_mappings = false;
        }
    }
    if (!sources->tree->perf_outlives_exec) /* or their counts may be needed for the total */
        perf_events_close_ended(&sources->perf->events);
}
