#include "collect/outside/subject.h"

#include "collect/outside/sample_record.h"
#include "common/frame_kinds.h"
#include "common/macros.h"
#include "util/proc.h"

#include <unistd.h>

enum { MAX_MAPPINGS = 8192 };

struct subject *subject_new(struct outlet *outlet, uint32_t pid, const struct subject *parent)
{
    struct subject *subject = xmalloc(sizeof *subject);
    *subject = (struct subject){
        .pid = pid,
        .outlet = outlet,
        .root_fd = proc_open_root(pid, parent ? parent->root_fd : -1),
        .is_sampled = parent && parent->is_sampled,
        .threads = id_table_new(free),
        .kernel_names = TABLE_OF(uint32_t),
    };
    if (parent) {
        vector_each (known, &parent->mappings)
            subject_add_mapping(subject, &known->mapping);
        memcpy(subject->program, parent->program, sizeof subject->program);
    }
    return subject;
}

static void forget_mappings(struct subject *subject)
{
    vector_each (known, &subject->mappings)
        free((char *)known->mapping.path);
    vector_free(&subject->mappings);
}

void subject_free(void *data)
{
    struct subject *subject = data;
    forget_mappings(subject);
    htab_delete(subject->threads);
    if (subject->root_fd >= 0)
        close(subject->root_fd);
    free(subject);
}

struct subject_thread *subject_thread(struct subject *subject, uint32_t tid)
{
    void **slot = htab_find_slot(subject->threads, &tid, INSERT);
    struct subject_thread fresh = {.tid = tid, .armed_ns = INT64_MAX};
    if (!*slot)
        *slot = xmemdup(&fresh, sizeof fresh, sizeof fresh);
    return *slot;
}

static void send_record(struct subject *subject, const struct record *record)
{
    aggregator_add_record(subject->outlet->aggregator, subject->image, record);
}

/* text follows fixed_size bytes, of which all but the header's size are given. */
static void send_with_text(struct subject *subject, const struct record *fixed, size_t fixed_size,
                           const char *text)
{
    size_t size = fixed_size + strlen(text) + 1;
    struct record *record = xmemdup(fixed, fixed_size, size);
    record->size = size;
    strcpy((char *)record + fixed_size, text);
    send_record(subject, record);
    free(record);
}

static void send_name(struct subject *subject, const struct subject_thread *thread)
{
    struct record header = {.type = RECORD_THREAD_NAME, .id = thread->tid};
    send_with_text(subject, &header, sizeof header, thread->name);
}

void subject_name_thread(struct subject *subject, uint32_t tid, const char *name)
{
    struct subject_thread *thread = subject_thread(subject, tid);
    if (strcmp(thread->name, name) == 0)
        return;
    snprintf(thread->name, sizeof thread->name, "%s", name);
    if (thread->is_announced)
        send_name(subject, thread);
}

void subject_end_thread(struct subject *subject, uint32_t tid)
{
    const struct subject_thread *thread = htab_find(subject->threads, &tid);
    struct thread_end_record end = {{sizeof end, RECORD_THREAD_END, .id = tid}, 0};
    if (thread && thread->is_announced)
        send_record(subject, &end.header);
    htab_remove_elt(subject->threads, &tid);
}

void subject_add_mapping(void *data, const struct mapping *mapping)
{
    struct subject *subject = data;
    if (!mapping_is_module(mapping))
        return;
    /* The kernel cuts a program's name short. */
    const char *name = lbasename(mapping->path);
    if (strlen(subject->program) == THREAD_NAME_BYTES - 1 &&
        strncmp(name, subject->program, THREAD_NAME_BYTES - 1) == 0)
        snprintf(subject->program, sizeof subject->program, "%s", name);

    /* One that is covered gives up its place, so that loading and unloading takes no room. */
    struct subject_mapping *place = NULL;
    vector_each (known, &subject->mappings)
        if (known->mapping.start >= mapping->start && known->mapping.end <= mapping->end)
            place = known;
    if (place ? mapping_equals(&place->mapping, mapping) : subject->mappings.count == MAX_MAPPINGS)
        return;
    if (!place) {
        vector_extend(&subject->mappings, subject->mappings.count + 1);
        place = &subject->mappings.items[subject->mappings.count - 1];
    }
    free((char *)place->mapping.path);
    *place = (struct subject_mapping){.mapping = *mapping, .arrival = ++subject->arrivals};
    place->mapping.path = xstrdup(mapping->path);
}

void subject_read_mappings(struct subject *subject)
{
    mapping_each_module((pid_t)subject->pid, subject->root_fd, subject_add_mapping, subject);
}

bool subject_maps(const struct subject *subject, uint64_t address)
{
    vector_each (known, &subject->mappings)
        if (address >= known->mapping.start && address < known->mapping.end)
            return true;
    return false;
}

static void announce_image(struct subject *subject)
{
    if (subject->image)
        return;
    struct image_source source = {.pid = (pid_t)subject->pid,
                                  .root_fd = proc_open_root(subject->pid, subject->root_fd)};
    proc_read_identity(source.pid, &source.own_pid, &source.uid, &source.start_unix_ns);
    memcpy(source.program, subject->program, sizeof source.program);
    subject->image = aggregator_add_image(subject->outlet->aggregator, &source, (struct ring){0});
}

static void announce_mapping(struct subject *subject, const struct mapping *mapping, uint32_t id)
{
    struct outlet *outlet = subject->outlet;
    int fd;
    struct module_record *record =
        mapping_describe(mapping, (pid_t)subject->pid, subject->root_fd, &fd);
    if (!record)
        return;
    record->header.id = id;
    struct module_file *file =
        file_pool_use(outlet->files, &subject->files, fd, record->fingerprint);
    if (file)
        aggregator_add_module(outlet->aggregator, subject->image, record, file);
    free(record);

    const char *name = lbasename(mapping->path);
    const char *language = strncmp(name, "libjvm.so", 9) == 0 ? "Java"
                           : strncmp(name, "libruby", 7) == 0 ? "Ruby"
                                                              : NULL;
    if (language && subject->is_sampled)
        aggregator_add_note(outlet->aggregator,
                            "%s was sampled from outside, which shows its runtime's native code "
                            "but no %s frames.",
                            subject->program, language);
}

static int by_arrival(const void *left, const void *right)
{
    const struct subject_mapping *const *a = left, *const *b = right;
    return ((*a)->arrival > (*b)->arrival) - ((*a)->arrival < (*b)->arrival);
}

/* In their order, since of two that overlap the later counts. */
static void announce_mappings(struct subject *subject)
{
    if (subject->announced_arrivals == subject->arrivals)
        return;
    VECTOR(const struct subject_mapping *) news = {0};
    vector_each (known, &subject->mappings)
        if (known->arrival > subject->announced_arrivals)
            vector_push(&news, known);
    if (news.count)
        qsort(news.items, news.count, sizeof *news.items, by_arrival);
    vector_each (known, &news)
        announce_mapping(subject, &(*known)->mapping, *known - subject->mappings.items);
    vector_free(&news);
    subject->announced_arrivals = subject->arrivals;
}

static void announce_thread(struct subject *subject, uint32_t tid)
{
    struct subject_thread *thread = subject_thread(subject, tid);
    struct thread_start_record start = {
        {sizeof start, RECORD_THREAD_START, .id = tid}, subject->pid, tid, 0, 0};
    if (thread->is_announced)
        return;
    thread->is_announced = true;
    send_record(subject, &start.header);
    send_name(subject, thread);
}

static void announce_kernel_names(struct subject *subject, const struct sample_record *sample)
{
    for (uint32_t i = 0; i < sample->frame_count && word_kind(sample->frames[i]) == WORD_FUNCTION;
         i++) {
        uint32_t name = word_function_id(sample->frames[i]), known = subject->kernel_names.count;
        struct function_record function = {
            {.type = RECORD_FUNCTION, .id = name}, FUNCTION_KERNEL, 0};
        if (table_intern(&subject->kernel_names, &name) == known)
            send_with_text(subject, &function.header, sizeof function,
                           kernel_symbols_name(&subject->outlet->kernel, name));
    }
}

void subject_announce(struct subject *subject, uint32_t tid)
{
    announce_image(subject);
    announce_mappings(subject);
    announce_thread(subject, tid);
}

void subject_send_sample(struct subject *subject, const struct perf_record *record, uint16_t flags,
                         int64_t weight)
{
    struct outlet *outlet = subject->outlet;
    vector_reserve(&outlet->record, sample_record_words(record));
    struct sample_record *sample = (void *)outlet->record.items;
    sample_record_make(sample, record, &outlet->kernel, weight);
    sample->header.flags |= flags;
    announce_kernel_names(subject, sample);
    send_record(subject, &sample->header);
}

void subject_add_sample(struct subject *subject, const struct perf_record *record)
{
    if (aggregator_is_behind(subject->outlet->aggregator)) {
        subject_add_lost(subject, 1);
        return;
    }
    subject_announce(subject, record->tid);
    subject_send_sample(subject, record, SAMPLE_EXACT, subject->outlet->weight);
    subject->samples++;
}

void subject_add_lost(struct subject *subject, uint64_t count)
{
    subject->lost_samples += count;
}

bool subject_read_clock(struct subject *subject)
{
    int64_t cpu_ns = proc_cpu_ns((pid_t)subject->pid);
    subject->cpu_ns = MAX(subject->cpu_ns, cpu_ns);
    return cpu_ns >= 0;
}

void subject_begin_account(struct subject *subject, int64_t left_at_ns)
{
    subject->is_sampled = true;
    subject->is_held |= left_at_ns >= 0;
    subject->start_ns = MAX(subject->start_ns, left_at_ns);
}

static int64_t account(struct subject *subject, bool is_final)
{
    struct outlet *outlet = subject->outlet;
    int64_t sampled = (int64_t)subject->samples * outlet->weight;
    int64_t lost = (int64_t)subject->lost_samples * outlet->weight;
    int64_t total =
        outlet->counts_events ? sampled + lost : MAX(subject->cpu_ns - subject->start_ns, sampled);
    outlet->shown += total - subject->shown;
    subject->shown = is_final ? 0 : total;
    if (total > 0) {
        announce_image(subject);
        aggregator_account(outlet->aggregator, subject->image,
                           (struct image_time){total, lost, subject->lost_samples, is_final});
    }
    return total;
}

void subject_account(struct subject *subject)
{
    if (subject->is_sampled)
        account(subject, false);
}

static int forget_announcement(void **slot, void *unused)
{
    ((struct subject_thread *)*slot)->is_announced = false;
    return 1;
}

void subject_close_account(struct subject *subject)
{
    if (subject->is_sampled)
        subject->start_ns += account(subject, true);
    if (subject->image)
        aggregator_end_image(subject->outlet->aggregator, subject->image);
    subject->image = NULL;
    file_pool_release(subject->outlet->files, &subject->files);
    subject->samples = subject->lost_samples = subject->announced_arrivals = 0;
    table_clear(&subject->kernel_names);
    htab_traverse_noresize(subject->threads, forget_announcement, NULL);
}

void subject_restart(struct subject *subject, const char *program)
{
    subject_close_account(subject);
    forget_mappings(subject);
    htab_empty(subject->threads);
    snprintf(subject->program, sizeof subject->program, "%s", program);
    subject_name_thread(subject, subject->pid, program);
}
