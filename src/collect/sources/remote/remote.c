#include "collect/sources/remote/remote.h"

#include "collect/elf_headers.h"
#include "collect/sources/remote/sample_record.h"
#include "common/frame_kinds.h"
#include "common/macros.h"
#include "profile/languages.h"
#include "util/clock.h"
#include "util/proc.h"

#include <unistd.h>

#define MAPPINGS_EVERY_NS NS_PER_S
/* Generated code is in no module, so an address that the mappings lack may be no news. */
#define NEW_CODE_EVERY_NS (20 * NS_PER_MS)

enum { MAX_MAPPINGS = 8192 };

struct remote *remote_new(struct remotes *remotes, uint32_t pid, const struct remote *parent)
{
    struct remote *remote = xmalloc(sizeof *remote);
    *remote = (struct remote){
        .pid = pid,
        .remotes = remotes,
        .root_fd = proc_open_root(pid, parent ? parent->root_fd : -1),
        .threads = id_table_new(free),
        .kernel_names = TABLE_OF(uint32_t),
    };
    remote->user = parent ? parent->user : (struct credentials){.uid = NOBODY, .gid = NOBODY};
    if (!parent)
        proc_read_credentials((pid_t)pid, &remote->user);
    if (parent) {
        vector_each (known, &parent->mappings)
            remote_add_mapping(remote, &known->mapping);
        memcpy(remote->program, parent->program, sizeof remote->program);
    }
    return remote;
}

static void forget_mappings(struct remote *remote)
{
    vector_each (known, &remote->mappings)
        free((char *)known->mapping.path);
    vector_free(&remote->mappings);
}

void remote_free(void *data)
{
    struct remote *remote = data;
    remote_end_image(remote);
    forget_mappings(remote);
    htab_delete(remote->threads);
    if (remote->root_fd >= 0)
        close(remote->root_fd);
    free(remote);
}

struct remote_thread *remote_thread(struct remote *remote, uint32_t tid)
{
    void **slot = htab_find_slot(remote->threads, &tid, INSERT);
    struct remote_thread fresh = {.tid = tid, .armed_ns = INT64_MAX};
    if (!*slot)
        *slot = xmemdup(&fresh, sizeof fresh, sizeof fresh);
    return *slot;
}

static void send_record(struct remote *remote, const struct record *record)
{
    aggregator_add_record(remote->remotes->aggregator, remote->image, record);
}

/* text follows fixed_size bytes, of which all but the header's size are given. */
static void send_with_text(struct remote *remote, const struct record *fixed, size_t fixed_size,
                           const char *text)
{
    size_t size = fixed_size + strlen(text) + 1;
    struct record *record = xmemdup(fixed, fixed_size, size);
    record->size = size;
    strcpy((char *)record + fixed_size, text);
    send_record(remote, record);
    free(record);
}

void remote_send_whole_name(struct remote *remote, uint32_t tid, const char *name)
{
    struct record header = {.type = RECORD_THREAD_NAME, .id = tid};
    send_with_text(remote, &header, sizeof header, name);
}

void remote_name_thread(struct remote *remote, uint32_t tid, const char *name)
{
    struct remote_thread *thread = remote_thread(remote, tid);
    if (strcmp(thread->name, name) == 0)
        return;
    snprintf(thread->name, sizeof thread->name, "%s", name);
    if (thread->is_announced)
        remote_send_whole_name(remote, tid, thread->name);
}

void remote_end_thread(struct remote *remote, uint32_t tid, int64_t cpu_ns)
{
    const struct remote_thread *thread = htab_find(remote->threads, &tid);
    struct thread_end_record end = {{sizeof end, RECORD_THREAD_END, .id = tid}, cpu_ns};
    if (thread && thread->is_announced)
        send_record(remote, &end.header);
    htab_remove_elt(remote->threads, &tid);
}

void remote_add_mapping(void *data, const struct mapping *mapping)
{
    struct remote *remote = data;
    if (!mapping_is_module(mapping))
        return;
    /* The kernel cuts a program's name short. */
    const char *name = lbasename(mapping->path);
    if (strlen(remote->program) == THREAD_NAME_BYTES - 1 &&
        strncmp(name, remote->program, THREAD_NAME_BYTES - 1) == 0)
        snprintf(remote->program, sizeof remote->program, "%s", name);

    /* A mapping that the new one covers gives up its place, so that loading and unloading takes no
     * room. */
    struct remote_mapping *place = NULL;
    vector_each (known, &remote->mappings)
        if (known->mapping.start >= mapping->start && known->mapping.end <= mapping->end)
            place = known;
    if (place ? mapping_equals(&place->mapping, mapping) : remote->mappings.count == MAX_MAPPINGS)
        return;
    if (!place) {
        vector_extend(&remote->mappings, remote->mappings.count + 1);
        place = &remote->mappings.items[remote->mappings.count - 1];
    }
    free((char *)place->mapping.path);
    *place = (struct remote_mapping){.mapping = *mapping, .arrival = ++remote->arrivals};
    place->mapping.path = xstrdup(mapping->path);
}

void remote_read_mappings(struct remote *remote)
{
    mapping_each_module((pid_t)remote->pid, remote->root_fd, remote_add_mapping, remote);
    remote->mappings_read_ns = clock_ns(CLOCK_MONOTONIC);
}

static bool is_mapped(const struct remote *remote, uint64_t address)
{
    vector_each (known, &remote->mappings)
        if (address >= known->mapping.start && address < known->mapping.end)
            return true;
    return false;
}

void remote_refresh_mappings(struct remote *remote, uint64_t pc, uint64_t version)
{
    int64_t age_ns = clock_ns(CLOCK_MONOTONIC) - remote->mappings_read_ns;
    if (version != remote->mappings_version || age_ns > MAPPINGS_EVERY_NS ||
        (pc && age_ns > NEW_CODE_EVERY_NS && !is_mapped(remote, pc)))
        remote_read_mappings(remote);
    remote->mappings_version = version;
}

static void announce_image(struct remote *remote)
{
    if (remote->image)
        return;
    struct image_source source = {.pid = (pid_t)remote->pid,
                                  .account = remote->account,
                                  .root_fd = proc_open_root(remote->pid, remote->root_fd)};
    proc_read_identity(source.pid, &source.own_pid, &source.start_unix_ns);
    proc_read_credentials(source.pid, &remote->user);
    source.user = remote->user;
    memcpy(source.program, remote->program, sizeof source.program);
    remote->image = aggregator_add_image(remote->remotes->aggregator, &source, (struct ring){0});
}

static void announce_mapping(struct remote *remote, const struct mapping *mapping, uint32_t id)
{
    struct remotes *remotes = remote->remotes;
    int fd;
    struct module_record *record =
        mapping_describe(mapping, (pid_t)remote->pid, remote->root_fd, &fd);
    if (!record)
        return;
    record->header.id = id;
    if (fd >= 0 && elf_file_is_go(fd)) {
        remote->is_go = true;
        if (!elf_section_header(fd, ".eh_frame").sh_size) {
            remote->go_start = mapping->start;
            remote->go_end = mapping->end;
        }
    }
    struct module_file *file =
        file_pool_use(remotes->files, &remote->files, fd, record->fingerprint);
    if (file)
        aggregator_add_module(remotes->aggregator, remote->image, record, file);
    free(record);
}

static const struct language *runtime_with_agent_in(const struct mapping *mapping)
{
    const struct language *language = language_of_runtime_file(mapping->path);
    return language && language_has_agent(language) ? language : NULL;
}

/* A program that is slow to start is sampled from outside while it is being loaded, and then joins.
 * It has missed no frames of its language, so the note waits until the runtime is seen at work, or
 * more time has passed than loading takes. The loader calls a few of the runtime's functions to
 * choose code for the CPU, so one sample in the runtime does not show it at work. */
static void note_missing_frames(struct remote *remote, uint64_t pc, int64_t weight)
{
    enum { AT_WORK_NS = 100 * NS_PER_MS, AT_WORK_SAMPLES = 10 };
    if (!remote->runtime || !remote->account || remote->runtime_ns >= AT_WORK_NS)
        return;
    bool is_in_runtime = false;
    vector_each (known, &remote->mappings)
        is_in_runtime |= pc >= known->mapping.start && pc < known->mapping.end &&
                         runtime_with_agent_in(&known->mapping);
    remote->runtime_ns +=
        MAX(MIN(weight, AT_WORK_NS), is_in_runtime ? AT_WORK_NS / AT_WORK_SAMPLES : 0);
    if (remote->runtime_ns >= AT_WORK_NS)
        aggregator_add_note(remote->remotes->aggregator,
                            "%s was sampled from outside%s, which shows its runtime's native code "
                            "but no %s frames.",
                            remote->program,
                            remote->remotes->injects_agents ? " while it had no agent" : "",
                            remote->runtime->name);
}

static int by_arrival(const void *left, const void *right)
{
    const struct remote_mapping *const *a = left, *const *b = right;
    return ((*a)->arrival > (*b)->arrival) - ((*a)->arrival < (*b)->arrival);
}

/* Mappings are announced in their order, since of two that overlap the later counts. */
static void announce_mappings(struct remote *remote)
{
    if (remote->announced_arrivals == remote->arrivals)
        return;
    VECTOR(const struct remote_mapping *) news = {0};
    vector_each (known, &remote->mappings)
        if (known->arrival > remote->announced_arrivals)
            vector_push(&news, known);
    if (news.count)
        qsort(news.items, news.count, sizeof *news.items, by_arrival);
    vector_each (known, &news) {
        announce_mapping(remote, &(*known)->mapping, *known - remote->mappings.items);
        remote->runtime = remote->runtime ?: runtime_with_agent_in(&(*known)->mapping);
    }
    vector_free(&news);
    remote->announced_arrivals = remote->arrivals;
}

static void announce_thread(struct remote *remote, uint32_t tid)
{
    struct remote_thread *thread = remote_thread(remote, tid);
    struct thread_start_record start = {
        {sizeof start, RECORD_THREAD_START, .id = tid, .account = remote->account},
        remote->pid,
        tid,
        0,
        0};
    if (thread->is_announced)
        return;
    thread->is_announced = true;
    send_record(remote, &start.header);
    remote_send_whole_name(remote, tid, thread->name);
}

static void announce_kernel_names(struct remote *remote, const struct sample_record *sample)
{
    for (uint32_t i = 0; i < sample->frame_count && word_kind(sample->frames[i]) == WORD_FUNCTION;
         i++) {
        uint32_t name = word_function_id(sample->frames[i]), known = remote->kernel_names.count;
        struct function_record function = {
            {.type = RECORD_FUNCTION, .id = name}, FUNCTION_KERNEL, 0};
        if (table_intern(&remote->kernel_names, &name) == known)
            send_with_text(remote, &function.header, sizeof function,
                           kernel_symbols_name(&remote->remotes->kernel, name));
    }
}

void remote_announce(struct remote *remote, uint32_t tid)
{
    announce_image(remote);
    announce_mappings(remote);
    announce_thread(remote, tid);
}

bool remote_is_in_pure_go(const struct remote *remote, uint64_t pc)
{
    return pc >= remote->go_start && pc < remote->go_end;
}

void remote_send_sample(struct remote *remote, const struct perf_record *record, uint16_t flags,
                        int64_t weight, int64_t cpu_ns)
{
    struct remotes *remotes = remote->remotes;
    vector_reserve(&remotes->record, sample_record_words(record));
    struct sample_record *sample = (void *)remotes->record.items;
    struct perf_record trimmed = *record;
    uint64_t pc = record->sample.registers.value[REGISTER_PC];
    if (remote->is_go)
        trimmed.sample.stack_size =
            goroutine_stack_size(&record->sample, remote_is_in_pure_go(remote, pc));
    sample_record_make(sample, &trimmed, &remotes->kernel, weight);
    sample->header.flags |= flags;
    sample->cpu_ns = cpu_ns;
    announce_kernel_names(remote, sample);
    note_missing_frames(remote, pc, weight);
    send_record(remote, &sample->header);
}

static int forget_announcement(void **slot, void *unused)
{
    ((struct remote_thread *)*slot)->is_announced = false;
    return 1;
}

static int forget_sampler(void **slot, void *unused)
{
    ((struct remote_thread *)*slot)->armed_ns = INT64_MAX;
    return 1;
}

void remote_forget_samplers(struct remote *remote)
{
    htab_traverse_noresize(remote->threads, forget_sampler, NULL);
}

void remote_end_image(struct remote *remote)
{
    if (remote->image)
        aggregator_end_image(remote->remotes->aggregator, remote->image);
    remote->image = NULL;
    file_pool_release(remote->remotes->files, &remote->files);
    remote->announced_arrivals = 0;
    remote->runtime = NULL;
    remote->is_go = false;
    remote->go_start = remote->go_end = 0;
    remote->runtime_ns = 0;
    table_clear(&remote->kernel_names);
    htab_traverse_noresize(remote->threads, forget_announcement, NULL);
}

void remote_restart(struct remote *remote, const char *program)
{
    remote_end_image(remote);
    forget_mappings(remote);
    htab_empty(remote->threads);
    snprintf(remote->program, sizeof remote->program, "%s", program);
    remote_name_thread(remote, remote->pid, program);
}
