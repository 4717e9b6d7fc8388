#include "collect/sources/state.h"
#include "util/proc.h"

void watch_process(struct outside *outside, struct process *process, const struct remote *parent)
{
    process->remote = remote_new(&outside->remotes, process->pid, parent);
    process->remote->account = process->reported.account;
    memcpy(process->remote->program, process->program, sizeof process->program);
}

void begin_sampling(struct outside *outside, struct process *process)
{
    process_begin_program(outside->table, process, PROCESS_REMOTE, NULL);
    process->is_left_out = false;
}

void inspect_process(struct process *process)
{
    pid_t pid = (pid_t)process->pid;
    proc_read_name(pid, pid, process->remote->program, sizeof process->program);
    remote_read_mappings(process->remote);
    memcpy(process->program, process->remote->program, sizeof process->program);
}

static void track_fork(struct outside *outside, struct process *process,
                       const struct perf_record *record)
{
    struct process *parent = process_table_find(outside->table, (pid_t)record->parent.pid);
    if (!parent || !parent->remote)
        return;
    if (record->pid == record->tid && !process) {
        process = process_table_add(outside->table, (pid_t)record->pid, parent);
        process->has_ended = false; /* not before its records have been read */
    }
    if (record->pid == record->tid && !process->remote) {
        watch_process(outside, process, parent->remote);
        if (parent->state == PROCESS_REMOTE && process->state == PROCESS_UNSAMPLED)
            begin_sampling(outside, process);
    }
    if (!process || !process->remote || htab_find(process->remote->threads, &record->tid))
        return;
    const struct remote_thread *creator = htab_find(parent->remote->threads, &record->parent.tid);
    struct remote_thread *thread = remote_thread(process->remote, record->tid);
    if (creator) {
        memcpy(thread->name, creator->name, sizeof thread->name);
        thread->armed_ns = creator->armed_ns <= record->time_ns ? 0 : INT64_MAX;
    }
}

static void track_exec(struct outside *outside, struct process *process, const char *program)
{
    remote_restart(process->remote, program);
    if (outside->scope == OUTSIDE_ALL) {
        process_begin_program(outside->table, process, PROCESS_REMOTE, program);
    } else if (process->state == PROCESS_REMOTE || !process->host) { /* a host tells of its own */
        /* The exec has removed its sampler. */
        process_begin_program(outside->table, process, PROCESS_UNSAMPLED, program);
        if (!process->is_left_out)
            launches_count(&outside->table->launches, process->pid, program, false);
    }
}

static void track_exit(struct outside *outside, struct process *process, uint32_t tid)
{
    remote_end_thread(process->remote, tid, 0);
    process->remote->missed_ns +=
        options_first_interval_ns(outside->sampling) / 2; /* since its last sample */
    if (!htab_elements(process->remote->threads) && process->state == PROCESS_REMOTE)
        process_read_clock(outside->table, process); /* while it can still be read */
}

/* The record of its fork was lost. One that has just reported its exit may still be sampled. */
static struct process *find_again(struct outside *outside, struct process *process, pid_t pid)
{
    if (!outside->has_lost_records || proc_linkage(pid) == LINKAGE_UNKNOWN)
        return NULL;
    if (!process)
        process = process_table_add(outside->table, pid,
                                    process_table_find_ancestor(outside->table, pid));
    watch_process(outside, process, NULL);
    inspect_process(process);
    if (process->state == PROCESS_UNSAMPLED)
        begin_sampling(outside, process);
    return process;
}

/* A counted event has no clock but its samples. */
static int64_t weigh(const struct outside *outside, struct process *process, uint64_t samples)
{
    int64_t weight = (int64_t)(samples * outside->plan.sampler.sample_period);
    process->cpu_ns += outside->plan.counts_events ? weight : 0;
    return weight;
}

static void lose(struct outside *outside, struct process *process, uint64_t samples)
{
    process->lost_ns += weigh(outside, process, samples);
    outside->table->lost_samples += samples;
}

static void track_loss(struct outside *outside, struct process *process, uint64_t count)
{
    /* The kernel names only who came next, which is likely who came before. */
    if (process && process->remote && process->state == PROCESS_REMOTE) {
        lose(outside, process, count);
        process->remote->may_lack_mappings = true;
    }
    outside->has_lost_records = true;
}

static void track_sample(struct outside *outside, struct process *process,
                         const struct perf_record *record)
{
    if (process->remote->ignores_perf)
        return;
    if (record->sample.stack_size == outside->plan.sampler.sample_stack_user)
        tracing_note_full_copy(outside, process->remote, record);
    if (aggregator_is_behind(outside->table->aggregator)) {
        lose(outside, process, 1);
        return;
    }
    remote_announce(process->remote, record->tid);
    remote_send_sample(process->remote, record, SAMPLE_EXACT, weigh(outside, process, 1), 0);
}

static void track_mapping(struct process *process, const struct mapping *mapping)
{
    remote_add_mapping(process->remote, mapping); /* which may complete its name */
    memcpy(process->program, process->remote->program, sizeof process->program);
}

void track_record(void *data, const struct perf_event_header *raw)
{
    struct outside *outside = data;
    struct perf_record record;
    if (!perf_record_parse(&record, raw, outside->sampling->kernel))
        return;
    struct process *process = process_table_find(outside->table, (pid_t)record.pid);
    if ((!process || !process->remote) && record.type == PERF_RECORD_SAMPLE)
        process = find_again(outside, process, (pid_t)record.pid);

    if (record.type == PERF_RECORD_FORK)
        track_fork(outside, process, &record);
    else if (record.type == PERF_RECORD_LOST)
        track_loss(outside, process, record.lost);
    else if (record.type == PERF_RECORD_THROTTLE)
        aggregator_add_note(
            outside->table->aggregator,
            "The kernel held back samples that came faster than "
            "kernel.perf_event_max_sample_rate: their time is [unsampled]. A longer "
            "interval or period avoids that.");
    else if (!process || !process->remote)
        return;
    else if (record.type == PERF_RECORD_EXIT)
        track_exit(outside, process, record.tid);
    else if (record.type == PERF_RECORD_COMM && record.comm.is_exec)
        track_exec(outside, process, record.comm.name);
    else if (record.type == PERF_RECORD_COMM)
        remote_name_thread(process->remote, record.tid, record.comm.name);
    else if (record.type == PERF_RECORD_MMAP2 && process->state == PROCESS_REMOTE)
        track_mapping(process, &record.mapping);
    else if (record.type == PERF_RECORD_SAMPLE && process->state == PROCESS_REMOTE)
        track_sample(outside, process, &record);
}
