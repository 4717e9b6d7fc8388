#include "collect/sources/tasks/task_reader.h"

#include "common/macros.h"
#include "profile/task_states.h"

#include <stdio.h>

/* A task is on no thread, so its samples go to one that has no id. */
enum { NO_THREAD = 0 };

static void send_labels(const struct remote *remote, const struct suspended_task *task)
{
    struct {
        struct record header;
        struct label items[MAX_TASK_LABELS];
    } record; /* too large to clear */
    record.header = (struct record){.type = RECORD_LABELS, .id = NO_THREAD};
    record.items[0] = task->is_idle ? (struct label){TASK_STATE_LABEL, TASK_IDLE}
                                    : (struct label){TASK_STATE_LABEL, TASK_WAITING};
    record.items[1] = (struct label){TASK_REASON_LABEL, ""};
    size_t count = 1;
    if (task->reason && *task->reason)
        snprintf(record.items[count++].value, LABEL_VALUE_BYTES, "%s", task->reason);
    record.header.flags = count;
    for (size_t i = 0; i < task->label_count && count < MAX_TASK_LABELS; i++)
        record.items[count++] = task->labels[i];
    record.header.size = sizeof record.header + count * sizeof *record.items;
    aggregator_add_record(remote->remotes->aggregator, remote->image, &record.header);
}

void task_look_add(const struct task_look *look, const struct suspended_task *task)
{
    struct remote *remote = look->remote;
    double weight_ns = task->count * (double)look->span_ns;
    if (!(weight_ns >= 1 && weight_ns < (double)(INT64_MAX >> 2)))
        return;
    remote_announce(remote, NO_THREAD);
    send_labels(remote, task);

    uint32_t count = MIN(task->frame_count, MAX_FRAMES);
    size_t size = sizeof(struct sample_record) + count * sizeof *task->frames;
    struct sample_record *sample = xmalloc(size);
    *sample = (struct sample_record){{size, RECORD_SAMPLE, SAMPLE_SUSPENDED, NO_THREAD, {0}},
                                     .time_ns = look->time_ns,
                                     .weight_ns = (int64_t)weight_ns,
                                     .frame_count = count};
    for (uint32_t i = 0; i < count; i++)
        sample->frames[i] = task->frames[i];
    if (count < task->frame_count)
        sample->frames[count - 1] = WORD_TRUNCATED;
    aggregator_add_record(remote->remotes->aggregator, remote->image, &sample->header);
    free(sample);
}
