#include "collect/member.h"

#include "collect/loaded_copy.h"
#include "collect/member_threads.h"
#include "collect/record_check.h"
#include "util/clock.h"

#include <sys/mman.h>
#include <unistd.h>

/* More CPU time than the machine can have had is garbage, and could overflow a sum. */
static int64_t plausible(int64_t cpu_ns)
{
    static long cpus;
    if (!cpus)
        cpus = MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
    return cpu_ns > 0 && cpu_ns / cpus < clock_ns(CLOCK_BOOTTIME) ? cpu_ns : 0;
}

struct member *member_new(struct intake *intake, const struct arrival *arrival, int64_t start_ns)
{
    const struct hello *hello = &arrival->hello;
    struct image_source source = {arrival->peer.pid,
                                  (pid_t)hello->pid,
                                  arrival->peer.uid,
                                  arrival->root_fd,
                                  clock_ns(CLOCK_REALTIME) - NS_PER_S,
                                  ""};
    memcpy(source.program, hello->program, sizeof source.program);
    if (hello->flags & (HELLO_MIDWAY | HELLO_PAUSED))
        start_ns = plausible(hello->process_cpu_ns);
    if (hello->flags & HELLO_MIDWAY)
        source.start_unix_ns = 0;

    struct member *member = xmalloc(sizeof *member);
    *member = (struct member){
        .intake = intake,
        .hello = *hello,
        .peer = arrival->peer,
        .reader = {.ring = arrival->ring},
        .image = aggregator_add_image(intake->aggregator, &source, arrival->ring),
        .root_fd = arrival->root_fd,
        .executable_fd = arrival->executable_fd,
        .joined_ns = clock_ns(CLOCK_MONOTONIC),
        .start_ns = start_ns,
        .paused_at_ns = hello->flags & HELLO_PAUSED ? start_ns : -1,
        .left_at_ns = -1,
    };
    if (hello->flags & HELLO_ITIMER && intake->sampling->engine != ENGINE_ITIMER)
        aggregator_add_note(intake->aggregator,
                            "%s could not create thread timers (ulimit -i, or a seccomp filter) "
                            "and fell back to setitimer, which is less accurate.",
                            hello->program);
    return member;
}

static void add_module(struct member *member, const struct module_record *record)
{
    struct module_owner owner = {&member->peer, member->root_fd, member->executable_fd};
    struct file_pool *pool = member->intake->files;
    int fd = module_file_open(&owner, record);
    if (fd < 0 && !(record->header.flags & MODULE_VDSO) && member->peer.uid == geteuid() &&
        !file_pool_holds(pool, record->fingerprint))
        fd = loaded_copy_open(member->peer.pid, record->start);
    struct module_file *file = file_pool_use(pool, &member->files, fd, record->fingerprint);
    if (file)
        aggregator_add_module(member->intake->aggregator, member->image, record, file);
    member->module_count++;
    if (record->header.flags & MODULE_EXECUTABLE && member->executable_fd >= 0) {
        close(member->executable_fd);
        member->executable_fd = -1;
    }
}

static void note_clocks(struct member *member, const struct clocks_record *record)
{
    int64_t cpu_ns = plausible(record->process_cpu_ns);
    switch (record->header.flags) {
    case CLOCKS_PAUSE:
        member->paused_at_ns = cpu_ns;
        break;
    case CLOCKS_RESUME:
        if (member->paused_at_ns >= 0)
            member->paused_ns = plausible(member->paused_ns + cpu_ns - member->paused_at_ns);
        member->paused_at_ns = -1;
        break;
    default:
        member->left_at_ns = cpu_ns ? cpu_ns : -1;
        member->has_exited = record->header.flags == CLOCKS_EXIT;
        member->children_ns = plausible(record->children_cpu_ns);
    }
}

static void note_exec(struct member *member, const struct text_record *record)
{
    bool failed = record->header.flags & EXEC_FAILED;
    struct intake *intake = member->intake;
    intake->saw_launch_by_guest |= record->header.flags & EXEC_BY_GUEST;
    if (record->header.flags & EXEC_IN_PAUSE)
        intake->saw_launch_in_pause = true;
    else
        launches_count(&intake->launches, record->header.id, failed ? NULL : record->text);
    if (record->header.id != member->hello.pid)
        return;
    snprintf(member->next_program, sizeof member->next_program, "%s", record->text);
    if (failed)
        member->left_at_ns = -1;
}

static void handle_record(struct member *member, const struct record *record)
{
    switch (record->type) {
    case RECORD_MODULE:
        add_module(member, (const void *)record);
        return;
    case RECORD_CLOCKS:
        note_clocks(member, (const void *)record);
        return;
    case RECORD_EXEC:
        note_exec(member, (const void *)record);
        return;
    case RECORD_WRITE:
        free(member->request);
        member->request = xmemdup(record, record->size, record->size);
        return;
    case RECORD_TRACE:
        member->trace.tid = MAX(((const struct trace_record *)record)->tid, 1);
        member->trace.number = record->id;
        member->trace.since_ns = clock_ns(CLOCK_MONOTONIC);
        return;
    case RECORD_PERF_PAUSE:
        member_pause_perf(member, record);
        return;
    case RECORD_THREAD_START:
        member_add_thread(member, (const void *)record);
        break;
    case RECORD_THREAD_END:
        member_remove_thread(member, record->id);
        break;
    default:
        break;
    }
    aggregator_add_record(member->intake->aggregator, member->image, record);
}

static void take_record(void *data, const void *bytes, size_t size)
{
    struct member *member = data;
    struct intake *intake = member->intake;
    vector_reserve(&intake->record, size / sizeof(uint64_t));
    const struct record *record = memcpy(intake->record.items, bytes, size);
    if (record_is_valid(record, size))
        handle_record(member, record);
    else
        member->invalid_records++;
}

double member_drain(struct member *member, int64_t now_ns, bool process_gone)
{
    struct ring_reader *reader = &member->reader;
    reader->ring.control->heartbeat = (uint32_t)(now_ns / NS_PER_MS);
    if (!member->is_resident && now_ns - member->joined_ns > RING_RESIDENT_AFTER_NS) {
        member->is_resident = true;
        madvise(reader->ring.control, ring_bytes(reader->ring.cell_count), POPULATE_FOR_WRITING);
    }
    if (aggregator_is_behind(member->intake->aggregator) && !process_gone)
        return 0;
    return (double)ring_drain(reader, now_ns, process_gone, take_record, member) /
           reader->ring.cell_count;
}

int64_t member_account(struct member *member, int64_t process_cpu_ns, bool is_final)
{
    const struct ring_control *control = member->reader.ring.control;
    int64_t end_ns = member->left_at_ns >= 0 ? member->left_at_ns : plausible(process_cpu_ns);
    int64_t sampled_until_ns = member->paused_at_ns >= 0 ? member->paused_at_ns : end_ns;
    struct image_time time = {
        .cpu_ns = sampled_until_ns - member->start_ns - member->paused_ns -
                  plausible(control->own_cpu_ns),
        .lost_ns = control->lost_ns,
        .lost_samples = MIN(control->lost_samples, UINT32_MAX),
        .is_final = is_final,
    };
    aggregator_account(member->intake->aggregator, member->image, time);
    return end_ns;
}

void member_free(struct member *member)
{
    struct aggregator *aggregator = member->intake->aggregator;
    member->reader.ring.control->stopped = true;
    member_withdraw_perf(member);
    if (member->reader.corrupt || member->invalid_records)
        aggregator_add_note(aggregator, "%s overwrote wick's buffer, so samples are missing.",
                            member->hello.program);
    aggregator_end_image(aggregator, member->image);
    file_pool_release(member->intake->files, &member->files);
    if (member->executable_fd >= 0)
        close(member->executable_fd);
    vector_free(&member->threads);
    vector_free(&member->guests.list);
    free(member->request);
    free(member);
}
