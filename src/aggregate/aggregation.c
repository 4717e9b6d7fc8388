#include "aggregate/messages.h"
#include "profile/copier.h"
#include "util/clock.h"
#include "wire/session_key.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TIMELINE_SAMPLES = 1 << 18, /* past this many, times are rounded more coarsely */
    CHECKPOINT_COST_RATIO = 200,
};

void aggregation_init(struct aggregation *aggregation, const struct aggregator_settings *settings)
{
    struct profile *profile = profile_new();
    profile->command = profile_add_string(profile, settings->command);
    profile->event = profile_add_string(profile, settings->sampling->event);
    profile->interval = settings->sampling->interval_ns;
    profile->start_unix_ns = clock_ns(CLOCK_REALTIME);
    profile->time_step_ns = NS_PER_US;
    profile->coarsen_at = TIMELINE_SAMPLES;
    *aggregation = (struct aggregation){.settings = *settings, .changed = true};
    recording_init(&aggregation->recording, profile, clock_ns(CLOCK_MONOTONIC));
}

static void add_image(struct aggregation *aggregation, struct image_handle *handle)
{
    handle->image = image_new(&aggregation->recording, &handle->source);
    handle->index = aggregation->images.count;
    vector_push(&aggregation->images, handle);
}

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

static void add_module(struct aggregation *aggregation, const struct message *message)
{
    const struct module_record *record = (const void *)message->body;
    if ((size_t)message->number == aggregation->files.count) {
        char build_id[2 * MAX_BUILD_ID_BYTES + 1];
        format_hex(build_id, record->build_id, record->build_id_size);
        struct binary_source source = {record->header.flags & MODULE_VDSO ? "[vdso]" : record->path,
                                       build_id, message->fd, message->image->source.root_fd};
        vector_push(&aggregation->files,
                    symbolizer_add_binary(aggregation->recording.symbolizer, &source));
    }
    if (message->fd >= 0)
        close(message->fd);
    image_add_module(message->image->image, record, aggregation->files.items[message->number]);
}

static void add_record(struct image_handle *handle, const struct record *record)
{
    uint32_t id;
    image_add_record(handle->image, record);
    if (handle->ring.control && image_lacks_debug_frame(handle->image, record, &id)) {
        uint32_t bit = id % MODULE_HINT_BITS;
        handle->ring.control->lacks_debug_frame[bit / 64] |= UINT64_C(1) << bit % 64;
    }
}

static void add_unsampled(struct recording *recording, const char *program, int64_t cpu_ns)
{
    struct profile *profile = recording->profile;
    struct origin origin = {.program = profile_add_string(profile, program)};
    add_marked_time(profile, MARKER_UNSAMPLED, profile_add_origin(profile, origin),
                    recording_time(recording, 0), cpu_ns);
}

/* Brings the profile up to date for a writer. */
static struct profile *settle(struct aggregation *aggregation)
{
    struct recording *recording = &aggregation->recording;
    struct profile *profile = recording->profile;
    vector_each (handle, &aggregation->images)
        image_settle((*handle)->image);
    recording_settle_pools(recording);
    profile->duration_ns = recording_time(recording, 0) + 1;

    const char *engine = aggregation->settings.sampling->engine == ENGINE_ITIMER ? "itimer"
                         : recording->counts.perf_samples                        ? "perf"
                                                                                 : "timer";
    profile->engine = profile_add_string(profile, engine);
    return profile;
}

static void checkpoint(struct aggregation *aggregation)
{
    const struct recording_counts *counts = &aggregation->recording.counts;
    uint64_t samples = counts->perf_samples + counts->timer_samples;
    if (!aggregation->changed || samples == aggregation->checkpointed_samples ||
        clock_ns(CLOCK_MONOTONIC) < aggregation->next_checkpoint_ns)
        return;
    aggregation->checkpointed_samples = samples;
    int64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    outputs_checkpoint(aggregation->settings.outputs, settle(aggregation));
    int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    aggregation->next_checkpoint_ns = clock_ns(CLOCK_MONOTONIC) + cost_ns * CHECKPOINT_COST_RATIO;
}

static const char *write_outputs(struct aggregation *aggregation)
{
    /* A needless write could land on the output of the user's next run. */
    if (!aggregation->changed)
        return NULL;
    aggregation->changed = false;
    return outputs_write(aggregation->settings.outputs, settle(aggregation));
}

static int write_part(struct aggregation *aggregation, const struct image_handle *handle,
                      const struct write_record *record, struct error *error)
{
    struct export_options options = {.threads = record->header.flags & WRITE_THREADS,
                                     .lines = record->header.flags & WRITE_LINES};
    struct profile *profile = settle(aggregation);
    if (!record->since_ns)
        return export_file(record->path, profile, &options, error);

    struct copier part = copier_new(profile_new(), profile);
    copier_add_description(&part);
    int64_t since_ns = recording_time(&aggregation->recording, record->since_ns);
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = profile_sample(profile, i);
        if (sample->time_ns + profile->time_step_ns > since_ns &&
            (pid_t)profile_origin(profile, sample->origin)->pid == handle->source.pid)
            copier_add_sample(&part, *sample);
    }
    int result = export_file(record->path, part.to, &options, error);
    profile_free(part.to);
    copier_free(&part);
    return result;
}

static void answer(struct aggregation *aggregation, const struct message *message)
{
    const struct write_record *record = (const void *)message->body;
    struct error error;
    const char *failure = message->refusal;
    if (!failure && !record->path[0])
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
    recording_finish(&aggregation->recording);
    vector_free(&aggregation->images);
    vector_free(&aggregation->files);
}

void aggregation_apply(struct aggregation *aggregation, const struct message *message)
{
    const void *body = message->body;
    switch (message->type) {
    case MESSAGE_ADD_IMAGE:
        add_image(aggregation, message->image);
        break;
    case MESSAGE_END_IMAGE:
        end_image(aggregation, message->image);
        break;
    case MESSAGE_MODULE:
        add_module(aggregation, message);
        break;
    case MESSAGE_RECORD:
        add_record(message->image, body);
        aggregation->changed = true;
        break;
    case MESSAGE_ACCOUNT:
        image_account(message->image->image, body);
        break;
    case MESSAGE_UNSAMPLED:
        add_unsampled(&aggregation->recording, body, message->number);
        aggregation->changed = true;
        break;
    case MESSAGE_NOTE:
        profile_add_note(aggregation->recording.profile, "%s", (const char *)body);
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
    case MESSAGE_FINISH:
        finish(aggregation);
        break;
    }
}
