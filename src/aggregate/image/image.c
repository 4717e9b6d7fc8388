#include "aggregate/image/image.h"

#include "aggregate/image/sampled_thread.h"
#include "aggregate/image/stalls.h"
#include "common/macros.h"
#include "util/clock.h"
#include "util/id_table.h"

#include <unistd.h>

#define NAMING_NS (50 * NS_PER_MS) /* a runtime that is running has named a frame by then */

enum { MAX_LIVE_THREADS = 1 << 16, MAX_PARKED_BYTES = 16 << 20, MAX_NOTES = 64 };

struct image {
    struct thread_group group;
    struct image_source source;
    struct origin origin;
    htab_t threads;
    VECTOR(uint64_t) parked; /* records behind a sample whose names have not come yet */
    bool may_unpark;
    int64_t end_ns; /* of its process, on CLOCK_MONOTONIC; or 0 */
};

struct image *image_new(struct recording *recording, const struct image_source *source,
                        struct ring ring)
{
    struct image *image = xcalloc(1, sizeof *image);
    image->group.recording = recording;
    image->group.hooked = (struct hooked_events){.recording = recording,
                                                 .ring = ring,
                                                 .heap.tree = &recording->heaps,
                                                 .origin = &image->origin};
    image->source = *source;
    image->origin.program = profile_add_string(recording->profile, source->program);
    image->origin.pid = recording_keeps(recording, DETAIL_IDS) ? source->pid : 0;
    image->threads = id_table_new(free);
    struct jit_source jit = {source->pid,
                             source->own_pid,
                             source->user.uid,
                             source->root_fd,
                             image->source.program,
                             source->start_unix_ns,
                             {source->origin_own_pid, source->origin_start_unix_ns}};
    frame_map_init(&image->group.frames, recording->profile, recording->symbolizer, &jit);
    return image;
}

struct frame_map *image_frame_map(struct image *image)
{
    return &image->group.frames;
}

static void start_thread(struct image *image, const struct thread_start_record *record)
{
    if (htab_elements(image->threads) >= MAX_LIVE_THREADS)
        return;
    void **slot = htab_find_slot(image->threads, &record->header.id, INSERT);
    if (*slot)
        return;
    struct sampled_thread *thread = *slot = xcalloc(1, sizeof *thread);
    thread->id = record->header.id;
    thread->entry = record->entry;
    thread->account = record->header.account;
    accountant_count_threads(image->group.recording->accountant, thread->account, 1);
    thread->origin = image->origin;
    bool keeps_ids = recording_keeps(image->group.recording, DETAIL_IDS);
    if (record->header.flags & THREAD_IN_GUEST && keeps_ids)
        thread->origin.pid = record->pid;
    thread->ledger.origin =
        recording_origin(image->group.recording, thread->origin, ACTIVITY_RUNNING);
    thread->origin.tid = keeps_ids ? record->tid : 0;
}

static int retire_thread(void **slot, void *data)
{
    struct image *image = data;
    struct sampled_thread *thread = *slot;
    if (!thread->ledger.time_ns)
        thread->ledger.time_ns = recording_time(image->group.recording, 0);
    if (ledger_fits_alone(&thread->ledger))
        ledger_close(&thread->ledger, image->group.recording->profile);
    else
        recording_pool(image->group.recording, image->origin.program, thread->entry,
                       &thread->ledger);
    if (thread->queued_ns)
        add_marked_time(image->group.recording->profile, MARKER_UNSAMPLED,
                        recording_origin(image->group.recording, thread->origin, ACTIVITY_QUEUED),
                        thread->ledger.time_ns, thread->queued_ns);
    accountant_count_threads(image->group.recording->accountant, thread->account, -1);
    vector_free(&thread->path);
    vector_free(&thread->recent_ticks);
    htab_clear_slot(image->threads, slot);
    return 1;
}

/* Such a record belongs to no thread, but keeps its place among the samples. */
static bool is_about_heap(const struct record *record)
{
    return record->type == RECORD_FREE || record->type == RECORD_SURVIVAL ||
           record->type == RECORD_MEASURE || record->type == RECORD_BLOCK_SIZE ||
           record->type == RECORD_RESIDENT;
}

static void apply(struct image *image, const struct record *record, bool has_names)
{
    if (record->type == RECORD_THREAD_START)
        start_thread(image, (const void *)record);
    hooked_events_apply(&image->group.hooked, record);
    if (is_about_heap(record))
        return;
    void **slot = htab_find_slot(image->threads, &record->id, NO_INSERT);
    struct sampled_thread *thread = slot ? *slot : NULL;
    if (record->type == RECORD_TURN)
        stalls_apply(image->group.recording->stalls, image->source.pid, thread,
                     (const void *)record);
    if (!thread)
        return;

    thread->path_lacks_names |= !has_names;
    sampled_thread_apply(&image->group, thread, record);
    if (record->type == RECORD_THREAD_END)
        retire_thread(slot, image);
}

static bool is_ready(const struct image *image, const struct record *record)
{
    const struct sample_record *sample = (const void *)record;
    return record->type != RECORD_SAMPLE ||
           sampled_thread_can_name(&image->group, htab_find(image->threads, &record->id), sample);
}

/* While samples are parked, any amount of time may yet be explained. */
static void count_parked(struct image *image, int change)
{
    accountant_count_threads(image->group.recording->accountant, image->source.account,
                             change * MAX_LIVE_THREADS);
}

/* Applies parked records in order, and the first so many words of them even without names. */
static void unpark(struct image *image, size_t forced_words)
{
    size_t done = 0;
    if (forced_words && image->parked.count)
        script_names_stop_waiting(&image->group.frames.scripts);
    while (done < image->parked.count) {
        const struct record *record = (const void *)(image->parked.items + done);
        bool has_names = is_ready(image, record);
        if (!has_names) {
            if (done >= forced_words)
                break;
            profile_add_note(
                image->group.recording->profile,
                "Some frames of %s are [unknown]: its runtime did not get to name "
                "them, as when it sleeps or stays in one native call to the end of a profile.",
                image->source.program);
        }
        apply(image, record, has_names);
        done += howmany(record->size, sizeof(uint64_t));
    }
    image->parked.count -= done;
    if (done && !image->parked.count)
        count_parked(image, -1);
    if (done)
        memmove(image->parked.items, image->parked.items + done,
                image->parked.count * sizeof(uint64_t));
    image->may_unpark = false;
}

static void add_thread_record(struct image *image, const struct record *record)
{
    if (image->may_unpark)
        unpark(image, 0);
    if (image->parked.count * sizeof(uint64_t) > MAX_PARKED_BYTES)
        unpark(image, image->parked.count / 2);
    if (!image->parked.count && is_ready(image, record)) {
        apply(image, record, true);
        return;
    }
    size_t end = image->parked.count;
    if (!end)
        count_parked(image, 1);
    vector_extend(&image->parked, end + howmany(record->size, sizeof(uint64_t)));
    memcpy(image->parked.items + end, record, record->size);
}

void image_add_record(struct image *image, const struct record *record)
{
    switch (record->type) {
    case RECORD_FUNCTION:
        runtime_names_add(&image->group.frames.names, image->group.recording->profile,
                          (const void *)record);
        image->may_unpark = image->parked.count > 0;
        break;
    case RECORD_SCRIPT_TEXT: /* which look_ahead has added */
        image->may_unpark = image->parked.count > 0;
        break;
    case RECORD_NOTE:
        if (image->group.recording->profile->notes.count < MAX_NOTES)
            profile_add_note(image->group.recording->profile, "%s",
                             ((const struct text_record *)record)->text);
        break;
    case RECORD_SAMPLE:
    case RECORD_THREAD_START:
    case RECORD_THREAD_NAME:
    case RECORD_THREAD_END:
    case RECORD_LABELS:
    case RECORD_WAIT_END:
    case RECORD_TURN:
        add_thread_record(image, record);
        break;
    default:
        if (is_about_heap(record))
            add_thread_record(image, record);
        break;
    }
}

struct ending {
    struct image *image;
    account_id account;
};

static int retire_if_ended(void **slot, void *data)
{
    const struct ending *ending = data;
    const struct sampled_thread *thread = *slot;
    return thread->account != ending->account || retire_thread(slot, ending->image);
}

void image_end_threads(struct image *image, account_id account, int64_t time_ns)
{
    image->end_ns = account == image->source.account ? time_ns : image->end_ns;
    unpark(image, account == image->source.account ? SIZE_MAX : 0);
    htab_traverse_noresize(image->threads, retire_if_ended, &(struct ending){image, account});
    if (account != image->source.account)
        return;
    live_heap_leave_tree(&image->group.hooked.heap);
    if (image->group.recording->stalls)
        stalls_end_process(image->group.recording->stalls, image->source.pid);
}

static int settle_thread(void **slot, void *profile)
{
    ledger_settle(&((struct sampled_thread *)*slot)->ledger, profile);
    return 1;
}

void image_settle(struct image *image)
{
    unpark(image, 0);
    htab_traverse_noresize(image->threads, settle_thread, image->group.recording->profile);
    hooked_events_settle(&image->group.hooked);
}

void image_visit_open(struct image *image, int64_t now_ns, value_visitor *visit, void *data)
{
    hooked_events_visit_open(&image->group.hooked, image->end_ns ?: now_ns, visit, data);
    heap_values_at_peak(&image->group.hooked.heap,
                        (struct value_sink){image->group.recording->profile, visit, data});
}

void image_give_up_names(struct image *image)
{
    unpark(image, 0);
    const struct sample_record *oldest = (const void *)image->parked.items;
    if (image->parked.count && oldest->time_ns <= clock_ns(CLOCK_MONOTONIC) - NAMING_NS)
        unpark(image, SIZE_MAX);
}

void image_end_period(struct image *image, int64_t end_ns)
{
    hooked_events_end_period(&image->group.hooked, end_ns);
    image->group.idle_ns = 0;
    image->group.recording->forgotten_names +=
        frame_map_forget_names(&image->group.frames, image->group.hooked.ring.control, end_ns);
}

void image_name_generated_code(struct image *image)
{
    frame_map_end_period(&image->group.frames);
}

static int carry_thread(void **slot, void *compaction)
{
    struct sampled_thread *thread = *slot;
    thread->origin = carry_origin(compaction, thread->origin);
    thread->origin_id = 0;
    thread->ledger.origin = carry_origin_id(compaction, thread->ledger.origin);
    thread->sleeping_stack = carry_stack(compaction, thread->sleeping_stack);
    thread->loop_stack = carry_stack(compaction, thread->loop_stack);
    vector_each (tick, &thread->recent_ticks)
        tick->stack = carry_stack(compaction, tick->stack);
    vector_each (step, &thread->path)
        step->stack = carry_stack(compaction, step->stack);
    return 1;
}

void image_carry(struct image *image, struct compaction *compaction)
{
    image->origin = carry_origin(compaction, image->origin);
    htab_traverse_noresize(image->threads, carry_thread, compaction);
    hooked_events_carry(&image->group.hooked, compaction);
    frame_map_carry(&image->group.frames, compaction);
}

void image_free(struct image *image)
{
    unpark(image, SIZE_MAX);
    htab_traverse_noresize(image->threads, retire_thread, image);
    htab_delete(image->threads);
    hooked_events_settle(&image->group.hooked);
    hooked_events_end(&image->group.hooked, image->end_ns);
    /* Closing its JIT files may rename frames, but only of samples that are in the profile. */
    if (image->group.frames.jit)
        recording_settle_pools(image->group.recording);
    frame_map_free(&image->group.frames);
    vector_free(&image->parked);
    if (image->source.root_fd >= 0)
        close(image->source.root_fd);
    free(image);
}
