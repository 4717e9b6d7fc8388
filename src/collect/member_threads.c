#include "collect/member_threads.h"

#include "collect/perf_ticks.h"
#include "util/clock.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_THREADS = 1 << 16 };

void member_add_thread(struct member *member, const struct thread_start_record *record)
{
    uint32_t tid = record->tid;
    if (record->header.flags & THREAD_IN_GUEST)
        guests_add(&member->guests, member->peer.pid, (pid_t)record->pid);
    if (record->header.flags & THREAD_IN_GUEST || member->threads.count == MAX_THREADS)
        return;
    /* In another pid namespace, only the main thread's id is known here. */
    if ((pid_t)member->hello.pid != member->peer.pid) {
        if (tid != member->hello.pid)
            return;
        tid = member->peer.pid;
    }
    vector_push(
        &member->threads,
        (struct member_thread){record->header.id, tid, record->labels_address, 0, PERF_NOT_TRIED});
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

bool member_find_running(const void *data, pid_t tid, struct running_thread *running)
{
    const struct member *member = data;
    vector_each (thread, &member->threads) {
        if ((pid_t)thread->tid == tid) {
            *running = (struct running_thread){thread->id, thread->labels_address};
            return true;
        }
    }
    return false;
}

static void close_perf(struct member_thread *thread)
{
    if (thread->perf_fd >= 0)
        close(thread->perf_fd);
    thread->perf_fd = PERF_NOT_TRIED;
}

void member_remove_thread(struct member *member, uint32_t id)
{
    struct member_thread *thread = find_thread(member, id);
    if (thread) {
        close_perf(thread);
        *thread = member->threads.items[--member->threads.count];
    }
}

void member_pause_perf(struct member *member, const struct record *record)
{
    struct member_thread *thread = find_thread(member, record->id);
    if (!thread)
        return;
    close_perf(thread);
    thread->perf_due_ns = clock_ns(CLOCK_MONOTONIC) + record->flags * NS_PER_S;
    member->perf_due_ns = MIN(member->perf_due_ns, thread->perf_due_ns);
    aggregator_add_note(member->intake->aggregator,
                        "Threads that switched thousands of times a second were sampled by timers, "
                        "at a lower rate, since a perf event slows each switch. --engine perf "
                        "keeps the full rate.");
}

void member_withdraw_perf(struct member *member)
{
    vector_each (thread, &member->threads)
        close_perf(thread);
    member->perf_due_ns = 0;
    _Atomic uint32_t *uses_perf = &member->reader.ring.control->uses_perf;
    if (atomic_exchange(uses_perf, false))
        syscall(SYS_futex, uses_perf, FUTEX_WAKE, INT_MAX);
}

static void give_perf(struct member *member, struct member_thread *thread)
{
    struct intake *intake = member->intake;
    thread->perf_fd = perf_ticks_open(member->peer.pid, thread->tid, intake->sampling->interval_ns);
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
    if (control->tick_signal == SPARE_SIGNAL && member->intake->may_use_perf &&
        !member->has_left_sigurg) {
        member->has_left_sigurg = true;
        aggregator_add_note(member->intake->aggregator,
                            "%s has a use for SIGURG, which perf events need, so it was sampled by "
                            "timers, at most once a scheduler tick.",
                            member->hello.program);
    }
    if (now_ns >= member->perf_due_ns && member->intake->may_use_perf && !control->refuses_perf &&
        control->tick_signal == SIGURG && !member->has_exited) {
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
        member_withdraw_perf(member);
}
