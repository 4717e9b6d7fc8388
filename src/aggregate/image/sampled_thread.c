#include "aggregate/image/sampled_thread.h"

#include "aggregate/image/event_sites.h"
#include "aggregate/image/wait_reasons.h"
#include "common/macros.h"
#include "profile/names.h"

/* A bound on what a host may claim, far above anything real, so that no sum overflows. */
#define MAX_STEP_NS (3600 * NS_PER_S)

static int compare_labels(const void *a, const void *b)
{
    return strncmp(a, b, LABEL_KEY_BYTES);
}

static void set_labels(struct recording *recording, struct sampled_thread *thread,
                       const struct labels_record *record)
{
    struct label labels[MAX_TASK_LABELS];
    struct profile *profile = recording->profile;
    size_t count = recording_keeps(recording, DETAIL_LABELS)
                       ? (record->header.size - sizeof *record) / sizeof *labels
                       : record->header.flags;
    memcpy(labels, record->labels, count * sizeof *labels);
    qsort(labels, count, sizeof *labels, compare_labels);
    thread->origin.labels = 0;
    for (const struct label *label = labels; label < labels + count; label++)
        if (label->key[0] && (label == labels || compare_labels(label - 1, label) != 0))
            thread->origin.labels =
                profile_add_label(profile, thread->origin.labels,
                                  profile_add_text(profile, label->key, sizeof label->key),
                                  profile_add_text(profile, label->value, sizeof label->value));
}

static void set_name(struct recording *recording, struct sampled_thread *thread, const char *name)
{
    /* Node 24 and later rename their main thread as they start, which would give it two rows. */
    if (thread->origin.tid == thread->origin.pid &&
        (strcmp(name, "MainThread") == 0 || strcmp(name, "node-MainThread") == 0)) {
        thread->origin.thread_name = thread->origin.program;
        return;
    }
    char *abridged = recording->keeps_whole_names ? NULL : name_abridged(name);
    thread->origin.thread_name = profile_add_string(recording->profile, abridged ?: name);
    free(abridged);
}

/* cpu_ns is the thread's clock, or 0 if only an estimate of the step is known. */
static void spend(struct thread_group *group, struct sampled_thread *thread, int64_t cpu_ns,
                  int64_t estimate_ns)
{
    int64_t step_ns = cpu_ns > 0 ? MIN(cpu_ns - thread->cpu_ns, MAX_STEP_NS) : estimate_ns;
    if (thread->cpu_ns > INT64_MAX >> 12)
        return;
    thread->cpu_ns += step_ns;
    struct recording *recording = group->recording;
    if (!thread->ledger.time_ns) /* it ends without a sample */
        thread->ledger.time_ns = recording_time(recording, 0);
    ledger_spend(&thread->ledger, recording->profile,
                 accountant_explain(recording->accountant, thread->account, step_ns), estimate_ns,
                 cpu_ns > 0);
}

static stack_id path_end(const struct sampled_thread *thread)
{
    return thread->path.count ? thread->path.items[thread->path.count - 1].stack : 0;
}

bool sampled_thread_can_name(const struct thread_group *group, const struct sampled_thread *thread,
                             const struct sample_record *sample)
{
    if (thread && thread->path_lacks_names)
        for (size_t i = 0; i < MIN(sample->shared_count, thread->path.count); i++)
            if (!frame_map_can_name(&group->frames, &thread->path.items[i].word, 1))
                return false;
    return frame_map_can_name(&group->frames, sample->frames, sample->frame_count);
}

/* Names the frames anew, since one that was [unknown] would stay so in each sample that shares it.
 */
static void rename_path(struct thread_group *group, struct sampled_thread *thread, int64_t time_ns)
{
    stack_id stack = 0;
    thread->path_lacks_names = false;
    vector_each (step, &thread->path) {
        stack = step->stack = frame_map_push(&group->frames, stack, step->word, time_ns);
        thread->path_lacks_names |= !frame_map_can_name(&group->frames, &step->word, 1);
    }
}

static stack_id build_stack(struct thread_group *group, struct sampled_thread *thread,
                            const struct sample_record *record)
{
    size_t count = record->frame_count;
    thread->path.count = MIN(record->shared_count, thread->path.count);
    stack_id stack = path_end(thread);
    while (count-- > 0) {
        stack = frame_map_push(&group->frames, stack, record->frames[count], record->time_ns);
        vector_push(&thread->path, (struct path_step){record->frames[count], stack});
    }
    if (thread->path_lacks_names) {
        rename_path(group, thread, record->time_ns);
        stack = path_end(thread);
    }
    return stack ? stack : frame_map_push(&group->frames, 0, WORD_TRUNCATED, 0);
}

/* Time off the CPU is measured by the clock on the wall, and needs no fitting. */
static void add_idle_time(struct thread_group *group, struct sampled_thread *thread,
                          const struct sample_record *record, struct sample sample)
{
    enum thread_activity state = ACTIVITY_QUEUED;
    if (record->header.flags & SAMPLE_QUEUED) {
        sample.stack = path_end(thread);
        if (!sample.stack) {
            thread->queued_ns = MIN(thread->queued_ns + sample.value, MAX_STEP_NS);
            return;
        }
        sample.value += thread->queued_ns;
        thread->queued_ns = 0;
    } else {
        size_t count = record->frame_count;
        while (count-- > 0)
            sample.stack = frame_map_push(&group->frames, sample.stack, record->frames[count],
                                          record->time_ns);
        if (sample.stack) {
            state = (record->header.flags >> SAMPLE_STATE_SHIFT) % ACTIVITY_COUNT;
            thread->sleeping_stack = sample.stack;
            thread->sleeping_state = reason_of_wait(group->recording->profile, sample.stack, state);
        }
        sample.stack = thread->sleeping_stack;
        state = thread->sleeping_state;
    }
    sample.origin = recording_origin(group->recording, thread->origin, state);
    if (!sample.stack)
        sample.stack = frame_map_push(&group->frames, 0, WORD_TRUNCATED, 0);
    if (group->idle_ns < INT64_MAX >> 4) {
        group->idle_ns += sample.value;
        profile_add_sample(group->recording->profile, first_metric(group->recording->profile),
                           sample);
    }
}

static void add_hooked_sample(struct thread_group *group, struct sampled_thread *thread,
                              const struct sample_record *record)
{
    struct recording *recording = group->recording;
    struct profile *profile = recording->profile;
    stack_id stack = build_stack(group, thread, record);
    /* A wait has a state if it was read from outside, is a poll, or its runtime told it. */
    enum thread_activity state = (record->header.flags >> SAMPLE_STATE_SHIFT) % ACTIVITY_COUNT;
    if (record->header.flags & SAMPLE_MAYBE_IDLE &&
        reason_of_wait(profile, stack, state ?: ACTIVITY_CONDITION) != ACTIVITY_LOCK)
        return;
    if (record->header.flags & SAMPLE_MAYBE_IDLE || record->header.subject)
        stack = site_in_language(profile, stack);
    stack = site_in_native_code(profile, stack);
    if (record->header.subject)
        stack = frame_map_push(&group->frames, stack,
                               word_of_function(record->header.subject, 0, 0), 0);
    recording->counts.hooked_samples++;
    hooked_events_add_sample(&group->hooked, record,
                             (struct sample){stack, profile_add_origin(profile, thread->origin),
                                             recording_time(recording, record->time_ns),
                                             MIN(MAX(record->weight_ns, 0), MAX_STEP_NS), 1});
}

/* Thousands of tasks may wait at once, so their time is not bounded as a thread's is. */
static void add_task_time(struct thread_group *group, struct sampled_thread *thread,
                          const struct sample_record *record)
{
    struct recording *recording = group->recording;
    recording->counts.hooked_samples++;
    recording_add_value(recording, VALUE_AWAIT,
                        (struct sample){build_stack(group, thread, record),
                                        profile_add_origin(recording->profile, thread->origin),
                                        recording_time(recording, record->time_ns),
                                        MAX(record->weight_ns, 0), 1});
}

static void keep_loop_stack(struct thread_group *group, struct sampled_thread *thread,
                            const struct sample_record *record)
{
    thread->loop_stack = build_stack(group, thread, record);
    thread->loop_state =
        reason_of_wait(group->recording->profile, thread->loop_stack,
                       (record->header.flags >> SAMPLE_STATE_SHIFT) % ACTIVITY_COUNT);
    group->recording->counts.hooked_samples++;
}

/* Only later is it known whether a tick lies in a long turn. */
static void keep_recent_tick(struct sampled_thread *thread, struct recent_tick tick)
{
    enum { KEPT_TICKS = 1024 };
    if (thread->recent_ticks.count == 2 * KEPT_TICKS) {
        memcpy(thread->recent_ticks.items, thread->recent_ticks.items + KEPT_TICKS,
               KEPT_TICKS * sizeof tick);
        thread->recent_ticks.count = KEPT_TICKS;
    }
    vector_push(&thread->recent_ticks, tick);
}

static void add_tick(struct thread_group *group, struct sampled_thread *thread,
                     const struct sample_record *record)
{
    struct recording *recording = group->recording;
    bool exact = record->header.flags & SAMPLE_EXACT;
    (*(exact ? &recording->counts.perf_samples : &recording->counts.timer_samples))++;
    if (!thread->origin_id)
        thread->origin_id = recording_origin(recording, thread->origin, ACTIVITY_RUNNING);

    int64_t weight_ns = MIN(MAX(record->weight_ns, 0), MAX_STEP_NS);
    struct sample sample = {0, thread->origin_id, recording_time(recording, record->time_ns),
                            weight_ns, 1};
    if (record->header.flags & (SAMPLE_ASLEEP | SAMPLE_QUEUED)) {
        add_idle_time(group, thread, record, sample);
        return;
    }
    sample.stack = build_stack(group, thread, record);
    if (recording->stalls)
        keep_recent_tick(thread, (struct recent_tick){record->time_ns, weight_ns, sample.stack});
    if (recording->hides_ticks) /* so that they merge, and never make the stalls' times coarser */
        sample.time_ns = 1;
    ledger_add(&thread->ledger, sample, exact);
    spend(group, thread, record->cpu_ns, weight_ns);
    /* Best at a reading of the clock, which comes often unless a sandbox forbids it. */
    if (ledger_is_due(&thread->ledger) &&
        (record->cpu_ns > 0 || thread->ledger.entries.count > 2048))
        ledger_settle(&thread->ledger, recording->profile);
}

void sampled_thread_apply(struct thread_group *group, struct sampled_thread *thread,
                          const struct record *record)
{
    switch (record->type) {
    case RECORD_SAMPLE:
        if ((record->flags & SAMPLE_SUSPENDED) == SAMPLE_SUSPENDED)
            add_task_time(group, thread, (const void *)record);
        else if ((record->flags & SAMPLE_OF_LOOP) == SAMPLE_OF_LOOP)
            keep_loop_stack(group, thread, (const void *)record);
        else if (record->flags & (SAMPLE_ALLOCATION | SAMPLE_WAIT))
            add_hooked_sample(group, thread, (const void *)record);
        else
            add_tick(group, thread, (const void *)record);
        break;
    case RECORD_THREAD_END:
        spend(group, thread, ((const struct thread_end_record *)record)->cpu_ns, 0);
        break;
    case RECORD_LABELS:
        set_labels(group->recording, thread, (const void *)record);
        thread->origin_id = 0;
        break;
    case RECORD_THREAD_NAME:
        set_name(group->recording, thread, ((const struct text_record *)record)->text);
        thread->origin_id = 0;
        break;
    default:
        break;
    }
}
