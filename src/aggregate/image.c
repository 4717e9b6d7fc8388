#include "aggregate/image.h"

#include "aggregate/shipped_stack.h"
#include "common/macros.h"
#include "symbolize/copied_stack.h"

#include <libiberty/hashtab.h>
#include <unistd.h>

/* Bounds on what a host may claim, far above anything real, so that no sum overflows. */
#define MAX_STEP_NS (3600 * NS_PER_S)
/* How far a running thread's samples may lag behind its clock. */
#define LAG_NS (50 * NS_PER_MS)

enum { MAX_LIVE_THREADS = 1 << 16, MAX_PARKED_BYTES = 16 << 20 };

struct sampled_thread {
    uint32_t id, entry;
    bool in_guest;
    struct origin origin;
    origin_id origin_id;
    stack_id sleeping_stack;
    VECTOR(stack_id) path; /* the previous sample's stack after each word, root first */
    int64_t cpu_ns;        /* put into the ledger so far */
    struct ledger ledger;
};

struct image {
    struct recording *recording;
    struct image_source source;
    struct origin origin;
    struct frame_map frames;
    htab_t threads;
    VECTOR(uint64_t) parked; /* records behind a sample whose names have not come yet */
    bool may_unpark;
    int64_t explained_ns; /* in ledgers, or shown as lost or unsampled */
    int64_t idle_ns;
    struct image_time shown;
};

static hashval_t hash_thread(const void *id)
{
    return *(const uint32_t *)id;
}

static int same_thread(const void *a, const void *b)
{
    return *(const uint32_t *)a == *(const uint32_t *)b;
}

struct image *image_new(struct recording *recording, const struct image_source *source)
{
    struct image *image = xcalloc(1, sizeof *image);
    image->recording = recording;
    image->source = *source;
    image->origin.program = profile_add_string(recording->profile, source->program);
    image->origin.pid = recording_keeps(recording, DETAIL_IDS) ? source->pid : 0;
    image->threads = htab_create(8, hash_thread, same_thread, free);
    struct jit_source jit = {source->pid,     source->own_pid,       source->uid,
                             source->root_fd, image->source.program, source->start_unix_ns};
    frame_map_init(&image->frames, recording->profile, recording->symbolizer, &jit);
    return image;
}

void image_add_module(struct image *image, const struct module_record *record,
                      struct binary *binary)
{
    frame_map_add_module(&image->frames, record, binary);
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
    thread->in_guest = record->header.flags & THREAD_IN_GUEST;
    thread->origin = image->origin;
    bool keeps_ids = recording_keeps(image->recording, DETAIL_IDS);
    if (thread->in_guest && keeps_ids)
        thread->origin.pid = record->pid;
    thread->ledger.origin = profile_add_origin(image->recording->profile, thread->origin);
    thread->origin.tid = keeps_ids ? record->tid : 0;
}

static int compare_labels(const void *a, const void *b)
{
    return strncmp(a, b, LABEL_KEY_BYTES);
}

static void set_labels(struct profile *profile, struct sampled_thread *thread,
                       const struct labels_record *record)
{
    struct label labels[MAX_LABELS];
    size_t count = (record->header.size - sizeof *record) / sizeof *labels;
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

/* cpu_ns is the thread's clock, or 0 if only an estimate of the step is known. */
static void spend(struct image *image, struct sampled_thread *thread, int64_t cpu_ns,
                  int64_t estimate_ns)
{
    int64_t step_ns = cpu_ns > 0 ? MIN(cpu_ns - thread->cpu_ns, MAX_STEP_NS) : estimate_ns;
    if (thread->cpu_ns > INT64_MAX >> (thread->in_guest ? 12 : 4) ||
        image->explained_ns > INT64_MAX >> 4)
        return;
    thread->cpu_ns += step_ns;
    thread->ledger.budget_ns += step_ns;
    if (!thread->in_guest)
        image->explained_ns += step_ns;
}

static stack_id build_stack(struct image *image, struct sampled_thread *thread,
                            const struct sample_record *record)
{
    uint64_t unwound[MAX_FRAMES + 1];
    const uint64_t *words = record->frames;
    size_t count = record->frame_count;
    if (record->header.flags & SAMPLE_COPY) {
        count = unwind_shipped_stack(&image->frames, record, unwound, &image->recording->counts);
        words = unwound;
    }
    thread->path.count = MIN(record->shared_count, thread->path.count);
    stack_id stack = thread->path.count ? thread->path.items[thread->path.count - 1] : 0;
    while (count-- > 0) {
        stack = frame_map_push(&image->frames, stack, words[count], record->time_ns);
        vector_push(&thread->path, stack);
    }
    return stack ? stack : frame_map_push(&image->frames, 0, WORD_TRUNCATED, 0);
}

/* Time off the CPU is measured by the clock on the wall, and needs no fitting. */
static void add_idle_time(struct image *image, struct sampled_thread *thread,
                          const struct sample_record *record, struct sample sample)
{
    if (record->header.flags & SAMPLE_QUEUED) {
        sample.stack = thread->path.count ? thread->path.items[thread->path.count - 1] : 0;
    } else {
        for (size_t i = record->frame_count; i-- > 0;)
            sample.stack =
                frame_map_push(&image->frames, sample.stack, record->frames[i], record->time_ns);
        sample.stack = thread->sleeping_stack =
            sample.stack ? sample.stack : thread->sleeping_stack;
    }
    if (!sample.stack)
        sample.stack = frame_map_push(&image->frames, 0, WORD_TRUNCATED, 0);
    if (image->idle_ns < INT64_MAX >> 4) {
        image->idle_ns += sample.value;
        profile_add_sample(image->recording->profile, sample);
    }
}

static void add_sample(struct image *image, struct sampled_thread *thread,
                       const struct sample_record *record)
{
    struct recording *recording = image->recording;
    bool exact = record->header.flags & SAMPLE_EXACT;
    (*(exact ? &recording->counts.perf_samples : &recording->counts.timer_samples))++;
    if (!thread->origin_id)
        thread->origin_id = profile_add_origin(recording->profile, thread->origin);

    int64_t weight_ns = MIN(MAX(record->weight_ns, 0), MAX_STEP_NS);
    struct sample sample = {0, thread->origin_id, recording_time(recording, record->time_ns),
                            weight_ns, 1};
    if (record->header.flags & (SAMPLE_ASLEEP | SAMPLE_QUEUED)) {
        add_idle_time(image, thread, record, sample);
        return;
    }
    sample.stack = build_stack(image, thread, record);
    ledger_add(&thread->ledger, sample, exact);
    spend(image, thread, record->cpu_ns, weight_ns);
    /* Best at a reading of the clock, which comes often unless a sandbox forbids it. */
    if (ledger_is_due(&thread->ledger) &&
        (record->cpu_ns > 0 || thread->ledger.entries.count > 2048))
        ledger_settle(&thread->ledger, recording->profile);
}

static int retire_thread(void **slot, void *data)
{
    struct image *image = data;
    struct sampled_thread *thread = *slot;
    if (!thread->ledger.time_ns)
        thread->ledger.time_ns = recording_time(image->recording, 0);
    recording_pool(image->recording, image->origin.program, thread->entry, &thread->ledger);
    vector_free(&thread->path);
    htab_clear_slot(image->threads, slot);
    return 1;
}

static void apply(struct image *image, const struct record *record)
{
    struct profile *profile = image->recording->profile;
    if (record->type == RECORD_THREAD_START)
        start_thread(image, (const void *)record);
    void **slot = htab_find_slot(image->threads, &record->id, NO_INSERT);
    struct sampled_thread *thread = slot ? *slot : NULL;
    if (!thread)
        return;

    if (record->type == RECORD_SAMPLE) {
        add_sample(image, thread, (const void *)record);
    } else if (record->type == RECORD_THREAD_END) {
        spend(image, thread, ((const struct thread_end_record *)record)->cpu_ns, 0);
        retire_thread(slot, image);
    } else {
        if (record->type == RECORD_LABELS)
            set_labels(profile, thread, (const void *)record);
        else if (record->type == RECORD_THREAD_NAME)
            thread->origin.thread_name =
                profile_add_string(profile, ((const struct text_record *)record)->text);
        thread->origin_id = 0; /* interned at the next sample */
    }
}

static bool is_ready(const struct image *image, const struct record *record)
{
    const struct sample_record *sample = (const void *)record;
    return record->type != RECORD_SAMPLE ||
           frame_map_can_name(&image->frames, sample->frames, sample->frame_count);
}

/* Applies parked records in order, and the first so many words of them even without names. */
static void unpark(struct image *image, size_t forced_words)
{
    size_t done = 0;
    while (done < image->parked.count) {
        const struct record *record = (const void *)(image->parked.items + done);
        if (done >= forced_words && !is_ready(image, record))
            break;
        apply(image, record);
        done += howmany(record->size, sizeof(uint64_t));
    }
    image->parked.count -= done;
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
        apply(image, record);
        return;
    }
    size_t end = image->parked.count;
    vector_extend(&image->parked, end + howmany(record->size, sizeof(uint64_t)));
    memcpy(image->parked.items + end, record, record->size);
}

void image_add_record(struct image *image, const struct record *record)
{
    switch (record->type) {
    case RECORD_FUNCTION:
        frame_map_add_function(&image->frames, (const void *)record);
        image->may_unpark = image->parked.count > 0;
        break;
    case RECORD_NOTE:
        if (image->recording->profile->notes.count < 64)
            profile_add_note(image->recording->profile, "%s",
                             ((const struct text_record *)record)->text);
        break;
    case RECORD_SAMPLE:
    case RECORD_THREAD_START:
    case RECORD_THREAD_NAME:
    case RECORD_THREAD_END:
    case RECORD_LABELS:
        add_thread_record(image, record);
        break;
    default:
        break;
    }
}

bool image_lacks_debug_frame(struct image *image, const struct record *record, uint32_t *id)
{
    const struct sample_record *sample = (const void *)record;
    if (record->type != RECORD_SAMPLE ||
        (record->flags & (SAMPLE_COPY | SAMPLE_REFERENCE)) != SAMPLE_COPY)
        return false;
    const struct stack_copy *copy = (const void *)(sample->frames + sample->frame_count);
    if (copy->first_frame >= sample->frame_count)
        return false;
    *id = word_module_id(sample->frames[copy->first_frame]);
    const struct mapped_module *module = frame_map_module(&image->frames, *id);
    return module && !binary_has_debug_frame(module->binary);
}

void image_account(struct image *image, const struct image_time *time)
{
    struct recording *recording = image->recording;
    if (time->is_final) {
        unpark(image, SIZE_MAX);
        htab_traverse_noresize(image->threads, retire_thread, image);
    }
    origin_id origin = profile_add_origin(recording->profile, image->origin);
    int64_t now_ns = recording_time(recording, 0);
    int64_t lag_ns = htab_elements(image->threads) * LAG_NS;

    /* The host counts its own losses, but cannot have lost more than it had. */
    int64_t unexplained_ns = time->cpu_ns - image->explained_ns;
    int64_t lost_ns = MAX(MIN(MAX(time->lost_ns, 0) - image->shown.lost_ns, unexplained_ns), 0);
    int64_t unsampled_ns = image->parked.count ? 0 : MAX(unexplained_ns - lost_ns - lag_ns, 0);
    add_marked_time(recording->profile, MARKER_LOST, origin, now_ns, lost_ns);
    add_marked_time(recording->profile, MARKER_UNSAMPLED, origin, now_ns, unsampled_ns);
    image->explained_ns += lost_ns + unsampled_ns;
    image->shown.lost_ns += lost_ns;
    recording->counts.lost_samples += time->lost_samples - image->shown.lost_samples;
    image->shown.lost_samples = time->lost_samples;
}

static int settle_thread(void **slot, void *profile)
{
    ledger_settle(&((struct sampled_thread *)*slot)->ledger, profile);
    return 1;
}

void image_settle(struct image *image)
{
    unpark(image, 0);
    htab_traverse_noresize(image->threads, settle_thread, image->recording->profile);
}

void image_end_period(struct image *image)
{
    frame_map_close_jit(&image->frames);
    image->idle_ns = 0;
}

static int renew_thread(void **slot, void *renewal)
{
    struct sampled_thread *thread = *slot;
    thread->origin = renew_origin(renewal, thread->origin);
    thread->origin_id = 0;
    thread->ledger.origin = renew_origin_id(renewal, thread->ledger.origin);
    thread->sleeping_stack = renew_stack(renewal, thread->sleeping_stack);
    vector_each (stack, &thread->path)
        *stack = renew_stack(renewal, *stack);
    return 1;
}

void image_renew(struct image *image, struct renewal *renewal)
{
    image->origin = renew_origin(renewal, image->origin);
    htab_traverse_noresize(image->threads, renew_thread, renewal);
    frame_map_renew(&image->frames, renewal);
}

void image_free(struct image *image)
{
    unpark(image, SIZE_MAX);
    htab_traverse_noresize(image->threads, retire_thread, image);
    htab_delete(image->threads);
    if (image->frames.jit) /* which may rename the frames of samples that are in the profile */
        recording_settle_pools(image->recording);
    frame_map_free(&image->frames);
    vector_free(&image->parked);
    if (image->source.root_fd >= 0)
        close(image->source.root_fd);
    free(image);
}
