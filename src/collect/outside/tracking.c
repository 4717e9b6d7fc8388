#include "collect/outside/state.h"
#include "util/proc.h"

struct subject *add_subject(struct outside *outside, uint32_t pid, const struct subject *parent)
{
    struct subject *subject = subject_new(&outside->outlet, pid, parent);
    htab_remove_elt(outside->subjects, &pid); /* an earlier process's */
    *htab_find_slot(outside->subjects, &pid, INSERT) = subject;
    return subject;
}

void end_subject(struct outside *outside, struct subject *subject)
{
    outside->has_missed_clock |= !subject_read_clock(subject);
    subject_close_account(subject);
    subject->is_sampled = false;
    subject->has_ended = true;
    if (subject->is_held)
        return;
    outside->ended_ns += subject->is_orphan ? 0 : subject->start_ns;
    htab_clear_slot(outside->subjects, htab_find_slot(outside->subjects, subject, NO_INSERT));
}

void inspect_subject(struct subject *subject)
{
    pid_t pid = (pid_t)subject->pid;
    proc_read_name(pid, pid, subject->program, sizeof subject->program);
    subject_read_mappings(subject);
}

static void track_fork(struct outside *outside, const struct perf_record *record)
{
    struct subject *parent = find_subject(outside, record->parent.pid);
    struct subject *subject = find_subject(outside, record->pid);
    if (!parent || parent->has_ended)
        return;
    if (record->pid == record->tid && !subject)
        subject = add_subject(outside, record->pid, parent);
    if (!subject || htab_find(subject->threads, &record->tid))
        return;
    const struct subject_thread *creator = htab_find(parent->threads, &record->parent.tid);
    struct subject_thread *thread = subject_thread(subject, record->tid);
    if (creator) {
        memcpy(thread->name, creator->name, sizeof thread->name);
        thread->armed_ns = creator->armed_ns <= record->time_ns ? 0 : INT64_MAX;
    }
}

static void track_exec(struct outside *outside, struct subject *subject, const char *program)
{
    subject_restart(subject, program);
    if (outside->scope == OUTSIDE_STRAYS) { /* the exec has removed its sampler */
        subject->is_sampled = false;
        launches_count(&outside->launches, subject->pid, program);
    }
}

static void track_exit(struct outside *outside, struct subject *subject, uint32_t tid)
{
    subject_end_thread(subject, tid);
    if (!htab_elements(subject->threads))
        end_subject(outside, subject);
}

/* The record of its fork was lost. One that has just reported its exit may still be sampled. */
static struct subject *find_again(struct outside *outside, uint32_t pid)
{
    if (!outside->has_lost_records || proc_linkage((pid_t)pid) == LINKAGE_UNKNOWN)
        return NULL;
    struct subject *subject = add_subject(outside, pid, NULL);
    subject->is_sampled = true;
    inspect_subject(subject);
    return subject;
}

static void track_loss(struct outside *outside, struct subject *subject, uint64_t count)
{
    /* The kernel names only who came next, which is likely who came before. */
    if (subject && subject->is_sampled) {
        subject_add_lost(subject, count);
        subject->may_lack_mappings = true;
    }
    outside->has_lost_records = true;
    outside->rings.was_full = false;
}

void track_record(void *data, const struct perf_event_header *raw)
{
    struct outside *outside = data;
    struct perf_record record;
    if (!perf_record_parse(&record, raw, outside->sampling->kernel))
        return;
    struct subject *subject = find_subject(outside, record.pid);
    if (!subject && record.type == PERF_RECORD_SAMPLE)
        subject = find_again(outside, record.pid);

    if (record.type == PERF_RECORD_FORK)
        track_fork(outside, &record);
    else if (record.type == PERF_RECORD_LOST)
        track_loss(outside, subject, record.lost);
    else if (record.type == PERF_RECORD_THROTTLE)
        aggregator_add_note(
            outside->outlet.aggregator,
            "The kernel held back samples that came faster than "
            "kernel.perf_event_max_sample_rate: their time is [unsampled]. A longer "
            "interval or period avoids that.");
    else if (!subject || subject->has_ended)
        return;
    else if (record.type == PERF_RECORD_EXIT)
        track_exit(outside, subject, record.tid);
    else if (record.type == PERF_RECORD_COMM && record.comm.is_exec)
        track_exec(outside, subject, record.comm.name);
    else if (record.type == PERF_RECORD_COMM)
        subject_name_thread(subject, record.tid, record.comm.name);
    else if (record.type == PERF_RECORD_MMAP2 && subject->is_sampled)
        subject_add_mapping(subject, &record.mapping);
    else if (record.type == PERF_RECORD_SAMPLE && subject->is_sampled)
        subject_add_sample(subject, &record);
}
