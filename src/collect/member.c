#include "collect/member.h"

#include "collect/perf_ticks.h"
#include "collect/record_check.h"
#include "util/clock.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_THREADS = 1 << 16 };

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
    int fd;
    int64_t number = module_files_open(&member->intake->files, &owner, record, &fd);
    if (number >= 0)
        aggregator_add_module(member->intake->aggregator, member->image, record, number, fd);
}

static void add_thread(struct member *member, const struct thread_start_record *record)
{
    uint32_t tid = record->tid;
    if (record->header.flags & THREAD_IN_GUEST && (pid_t)member->hello.pid == member->peer.pid)
        guests_add(&member->guests, (pid_t)record->pid);
    if (record->header.flags & THREAD_IN_GUEST || member->threads.count == MAX_THREADS)
        return;
    /* In another pid namespace, only the main thread's id is known here. */
    if ((pid_t)member->hello.pid != member->peer.pid) {
        if (tid != member->hello.pid)
            return;
        tid = member->peer.pid;
    }
    vector_push(&member->threads,
                (struct member_thread){record->header.id, tid, 0, PERF_NOT_TRIED});
    member->perf_due_ns = 0;
    member->intake->saw_new_thread = true;
}

static struct member_thread *find_thread(const struct member *member, uint32_t id)
{
    /* From the end, where the short-lived are. */
    for (size_t i = member->threads.count; i-- > 0;)
        if (member->threads.items[i].id == id)
            return &member->threads.items[i];
    return NULL;
}

static void take_perf(struct member_thread *thread)
{
    if (thread->perf_fd >= 0)
        close(thread->perf_fd);
    thread->perf_fd = PERF_NOT_TRIED;
}

static void remove_thread(struct member *member, uint32_t id)
{
    struct member_thread *thread = find_thread(member, id);
    if (thread) {
        take_perf(thread);
        *thread = member->threads.items[--member->threads.count];
    }
}

static void pause_perf(struct member *member, const struct record *record)
{
    struct member_thread *thread = find_thread(member, record->id);
    if (!thread)
        return;
    take_perf(thread);
    thread->perf_due_ns = clock_ns(CLOCK_MONOTONIC) + record->flags * NS_PER_S;
    member->perf_due_ns = MIN(member->perf_due_ns, thread->perf_due_ns);
    aggregator_add_note(member->intake->aggregator,
                        "Threads that switched thousands of times a second were sampled by timers, "
                        "at a lower rate, since a perf event slows each switch. --engine perf "
                        "keeps the full rate.");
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
    launches_count(&member->intake->launches, record->header.id, failed ? NULL : record->text);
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
    case RECORD_PERF_PAUSE:
        pause_perf(member, record);
        return;
    case RECORD_THREAD_START:
        add_thread(member, (const void *)record);
        break;
    case RECORD_THREAD_END:
        remove_thread(member, record->id);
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

static void withdraw_perf(struct member *member)
{
    vector_each (thread, &member->threads)
        take_perf(thread);
    member->perf_due_ns = 0;
    _Atomic uint32_t *uses_perf = &member->reader.ring.control->uses_perf;
    if (atomic_exchange(uses_perf, false))
        syscall(SYS_futex, uses_perf, FUTEX_WAKE, INT_MAX);
}

static void give_perf(struct member *member, struct member_thread *thread)
{
    struct intake *intake = member->intake;
    thread->perf_fd =
        perf_ticks_open(member->peer.pid, thread->tid, intake->sampling->interval_ns,
                        member->reader.ring.control->ticks_by_sigwinch ? SIGWINCH : SIGURG);
    if (thread->perf_fd >= 0) {
        aggregator_note_perf(intake->aggregator);
        return;
    }
    thread->perf_fd = PERF_FAILED;
    /* An exiting thread may be refused in any way. */
    int error_number = errno;
    if (error_number == ESRCH || error_number == ENOENT)
        return;
    struct error why, ignored;
    perf_ticks_explain(error_number, &why);
    intake->may_use_perf = perf_ticks_probe(&ignored) == 0 || error_number == EMFILE;
    note_perf_refusal(intake, why.message);
}

void note_perf_refusal(struct intake *intake, const char *reason)
{
    aggregator_add_note(intake->aggregator,
                        "%s used timers, which sample at most once a scheduler tick, and no perf "
                        "events: %s.",
                        intake->may_use_perf ? "Some threads" : "All threads", reason);
}

void member_update_perf(struct member *member, int64_t now_ns)
{
    struct ring_control *control = member->reader.ring.control;
    if (now_ns >= member->perf_due_ns && member->intake->may_use_perf && !control->refuses_perf &&
        !member->has_exited) {
        /* Set first, and the refusal read again last, so that the host misses neither. */
        control->uses_perf = true;
        member->perf_due_ns = INT64_MAX;
        vector_each (thread, &member->threads) {
            if (now_ns < thread->perf_due_ns)
                member->perf_due_ns = MIN(member->perf_due_ns, thread->perf_due_ns);
            else if (thread->perf_fd == PERF_NOT_TRIED && member->intake->may_use_perf)
                give_perf(member, thread);
        }
    }
    if (control->refuses_perf && control->uses_perf)
        withdraw_perf(member);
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
    withdraw_perf(member);
    if (member->reader.corrupt || member->invalid_records)
        aggregator_add_note(aggregator, "%s overwrote wick's buffer, so samples are missing.",
                            member->hello.program);
    aggregator_end_image(aggregator, member->image);
    if (member->executable_fd >= 0)
        close(member->executable_fd);
    vector_free(&member->threads);
    vector_free(&member->guests.list);
    free(member->request);
    free(member);
}
