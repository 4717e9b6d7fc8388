#include "aggregate/dispatch.h"

#include "aggregate/image/module_file.h"
#include "aggregate/image/stalls.h"
#include "aggregate/look_ahead.h"
#include "aggregate/periods.h"
#include "aggregate/snapshot.h"
#include "util/clock.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHECKPOINT_NOTE                                                                         \
    "This is a checkpoint, and may be partial: the recording was still running, or its worker " \
    "was killed."

/* Checkpoints take 0.5% of a core at most, and less while that puts under a third of the run at
 * stake. */
enum { LEAST_COST_RATIO = 200, USUAL_COST_RATIO = 2000 };

enum { MAX_LOOK_AHEAD_WORDS = 1 << 18 };

static void end_image(struct aggregation *aggregation, struct image_handle *handle)
{
    struct image_handle *last = aggregation->images.items[--aggregation->images.count];
    last->index = handle->index;
    aggregation->images.items[handle->index] = last;
    image_free(handle->image);
    if (handle->ring.control)
        munmap(handle->ring.control, ring_bytes(handle->ring.cell_count));
    free(handle);
}

static void add_record(struct recording *recording, struct image_handle *handle,
                       const struct record *record)
{
    if (record->type == RECORD_THREAD_NAME && !recording_keeps(recording, DETAIL_THREAD_NAMES))
        return;
    image_add_record(handle->image, record);
}

static void checkpoint(struct aggregation *aggregation)
{
    const struct recording_counts *counts = &aggregation->recording.counts;
    uint64_t samples = counts->perf_samples + counts->timer_samples + counts->hooked_samples;
    if (!aggregation->recording.is_unwritten || samples == aggregation->checkpointed_samples ||
        clock_ns(CLOCK_MONOTONIC) < aggregation->next_checkpoint_ns)
        return;
    aggregation->checkpointed_samples = samples;
    int64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct error ignored;
    struct profile *profile = snapshot_take(aggregation, (struct snapshot_scope){0});
    profile_add_note(profile, CHECKPOINT_NOTE); /* this file stays only if the worker dies */
    outputs_checkpoint(aggregation->settings.outputs, profile, &ignored);
    profile_free(profile);
    int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC), age_ns = now_ns - aggregation->recording.start_ns;
    aggregation->next_checkpoint_ns =
        now_ns + MAX(MIN(cost_ns * USUAL_COST_RATIO, age_ns / 2), cost_ns * LEAST_COST_RATIO);
}

/* Returns the first failure, or NULL. */
static const char *write_outputs(struct aggregation *aggregation)
{
    accountant_settle(aggregation->recording.accountant);
    profile_free(aggregation->last_profile);
    aggregation->last_profile = snapshot_take(aggregation, (struct snapshot_scope){0});
    /* A needless write could land on the output of the user's next run. */
    if (!aggregation->recording.is_unwritten)
        return NULL;
    aggregation->recording.is_unwritten = false;
    return outputs_write(aggregation->settings.outputs, aggregation->last_profile);
}

static int write_interim(struct aggregation *aggregation, struct error *error)
{
    const struct outputs *outputs = aggregation->settings.outputs;
    if (outputs->continuous.every_ns) /* a period's file appears whole */
        return 0;
    struct profile *profile = snapshot_take(aggregation, (struct snapshot_scope){0});
    int result = outputs_checkpoint(outputs, profile, error);
    profile_free(profile);
    return result;
}

static int write_part(struct aggregation *aggregation, const struct image_handle *handle,
                      const struct write_record *record, struct error *error)
{
    struct export_options options = {.threads = record->header.flags & WRITE_THREADS,
                                     .lines = record->header.flags & WRITE_LINES,
                                     .source = record->header.flags & WRITE_SOURCE};
    accountant_settle(aggregation->recording.accountant);
    struct profile *part =
        snapshot_take(aggregation, (struct snapshot_scope){.since_ns = record->since_ns,
                                                           .source = &handle->source});
    int result = export_file(record->path, part, &options, error);
    profile_free(part);
    return result;
}

static void answer(struct aggregation *aggregation, const struct message *message)
{
    const struct write_record *record = (const void *)message->body;
    struct error error;
    const char *failure = message->refusal;
    if (!failure && !record->path[0] && record->header.flags & WRITE_INTERIM)
        failure = write_interim(aggregation, &error) < 0 ? error.message : NULL;
    else if (!failure && !record->path[0])
        failure = write_outputs(aggregation);
    else if (!failure && write_part(aggregation, message->image, record, &error) < 0)
        failure = error.message;

    struct ring_control *control = message->image->ring.control;
    snprintf(control->answer, sizeof control->answer, "%s", failure ? failure : "");
    control->answered = record->header.id;
    syscall(SYS_futex, &control->answered, FUTEX_WAKE, INT_MAX);
}

static void finish(struct aggregation *aggregation)
{
    write_outputs(aggregation);
    outputs_finish(aggregation->settings.outputs, aggregation->last_profile);
    if (aggregation->recording.stalls)
        stalls_free(aggregation->recording.stalls);
    recording_finish(&aggregation->recording);
    profile_free(aggregation->recording.profile);
    vector_free(&aggregation->images);
}

static void carry_out(struct aggregation *aggregation, const struct message *message)
{
    const void *body = message->body;
    const struct process_report *report = body;
    switch (message->type) {
    case MESSAGE_ADD_IMAGE:
    case MESSAGE_RIGHTS:
    case MESSAGE_MODULE: /* look_ahead has carried these out */
        break;
    case MESSAGE_END_IMAGE:
        end_image(aggregation, message->image);
        break;
    case MESSAGE_DROP_FILE:
        module_file_free(message->file);
        break;
    case MESSAGE_RECORD:
        add_record(&aggregation->recording, message->image, message->unwound ?: body);
        free(message->unwound);
        aggregation->recording.is_unwritten = true;
        break;
    case MESSAGE_END_THREADS:
        image_end_threads(message->image->image, (account_id)message->number,
                          *(const int64_t *)body);
        break;
    case MESSAGE_REPORT:
        accountant_report(aggregation->recording.accountant, report);
        break;
    case MESSAGE_REVIEW:
        accountant_review(aggregation->recording.accountant, report->time_ns, report->cpu_ns,
                          report->program);
        break;
    case MESSAGE_NOTE:
        profile_add_note(aggregation->recording.profile, "%s", (const char *)body);
        break;
    case MESSAGE_FIGURE:
        vector_push(&aggregation->recording.profile->figures, *(const struct figure *)body);
        break;
    case MESSAGE_PACED_THREAD:
        table_intern(&aggregation->paced_threads, body);
        break;
    case MESSAGE_ANSWER:
        answer(aggregation, message);
        break;
    case MESSAGE_CHECKPOINT:
        checkpoint(aggregation);
        break;
    case MESSAGE_WRITE:
        write_outputs(aggregation);
        break;
    case MESSAGE_END_PERIOD:
        period_end(aggregation, message->number);
        break;
    case MESSAGE_FINISH:
        finish(aggregation);
        break;
    }
}

bool dispatch(struct aggregation *aggregation, message_batch *batch)
{
    message_list part = {0};
    bool goes_on = true;
    for (size_t at = 0, part_at = 0; at < batch->count;) {
        struct message *message = (void *)(batch->items + at + 1);
        at += 1 + batch->items[at];
        vector_push(&part, message);
        goes_on &= message->type != MESSAGE_FINISH;
        /* A host waits for an answer, and a period's end may forget the names fetched ahead. */
        if (at < batch->count && at - part_at < MAX_LOOK_AHEAD_WORDS &&
            message->type != MESSAGE_ANSWER && message->type != MESSAGE_END_PERIOD)
            continue;
        look_ahead(aggregation, &part);
        vector_each (each, &part)
            carry_out(aggregation, *each);
        part.count = 0;
        part_at = at;
    }
    vector_free(&part);
    if (goes_on) /* a file that was dropped keeps its disk in use until the symbolizer closes it */
        symbolizer_flush(aggregation->recording.symbolizer);
    return goes_on;
}
