#include "collect/sources/ring/host_threads.h"

#include "collect/notes.h"
#include "collect/sources/perf/perf_ticks.h"
#include "util/clock.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_THREADS = 1 << 16 };
enum { HOSTS_AT_FULL_RATE = 8, CROWD_LEVEL = 2, CROWD_PHASES = 4 };

static bool gets_perf(const struct host *host)
{
    return host->owner && host->owner->choice.method == METHOD_PERF_TICKS &&
           !host->hosts->sources->tree->is_finishing;
}

/* Many short processes together have the detail that one gets from the full rate. */
static bool starts_slow(const struct host *host)
{
    return host->number >= HOSTS_AT_FULL_RATE && !host->threads.count && gets_perf(host) &&
           host->hosts->sources->rate.level >= CROWD_LEVEL;
}

void host_add_thread(struct host *host, const struct thread_start_record *record)
{
    uint32_t tid = record->tid;
    if (host->threads.count == MAX_THREADS)
        return;
    /* In another pid namespace, only the main thread's id is known here. */
    if ((pid_t)host->hello.pid != host->peer.pid) {
        if (tid != host->hello.pid)
            return;
        tid = host->peer.pid;
    }
    struct host_thread thread = {.id = record->header.id,
                                 .tid = tid,
                                 .labels_address = record->labels_address,
                                 .perf_fd = PERF_NOT_TRIED};
    if (starts_slow(host)) {
        /* Events start at different ages, or they would meet like processes at the same points. */
        int64_t delay_ms = 1 + host->number % CROWD_PHASES;
        thread.rate_level = CROWD_LEVEL;
        thread.perf_due_ns = clock_ns(CLOCK_MONOTONIC) + delay_ms * NS_PER_MS;
    } else {
        host->hosts->has_thread_for_perf |= gets_perf(host);
    }
    host->perf_due_ns = thread.perf_due_ns;
    if (record->header.flags & THREAD_WITHOUT_PERF)
        thread.perf_due_ns = INT64_MAX;
    vector_push(&host->threads, thread);
}

static struct host_thread *find_thread(const struct host *host, uint32_t id)
{
    /* The search starts at the end, where the short-lived threads are. */
    for (size_t i = host->threads.count; i-- > 0;)
        if (host->threads.items[i].id == id)
            return &host->threads.items[i];
    return NULL;
}

const struct host_thread *host_find_thread(const struct host *host, pid_t tid)
{
    vector_each (thread, &host->threads)
        if ((pid_t)thread->tid == tid)
            return thread;
    return NULL;
}

void host_log_tick(struct host *host, const struct sample_record *sample)
{
    struct host_thread *thread = find_thread(host, sample->header.id);
    if (thread && thread->perf_fd < 0)
        tick_log_add(&thread->met_at, sample->time_ns, clock_tick_ns());
}

static void close_perf(struct host_thread *thread)
{
    if (thread->perf_fd >= 0)
        perf_ticks_close(thread->perf_fd);
    thread->perf_fd = PERF_NOT_TRIED;
}

uint32_t host_thread_tid(const struct host *host, uint32_t id)
{
    vector_each (thread, &host->threads)
        if (thread->id == id)
            return thread->tid;
    return 0;
}

void host_remove_thread(struct host *host, uint32_t id)
{
    struct host_thread *thread = find_thread(host, id);
    if (thread) {
        close_perf(thread);
        *thread = host->threads.items[--host->threads.count];
    }
}

void host_pause_perf(struct host *host, const struct record *record)
{
    struct host_thread *thread = find_thread(host, record->id);
    if (!thread)
        return;
    close_perf(thread);
    /* A thread that asks for its event back may already rely on it, so the event is due now. */
    thread->perf_due_ns = record->flags ? clock_ns(CLOCK_MONOTONIC) + record->flags * NS_PER_S : 0;
    host->perf_due_ns = MIN(host->perf_due_ns, thread->perf_due_ns);
    aggregator_add_note(host->hosts->sources->aggregator,
                        "Threads that switched thousands of times a second were sampled by timers, "
                        "at a lower rate, since a perf event slows each switch." TIMER_CAUTION
                        " --engine perf avoids that, and keeps the full rate.");
}

void host_set_perf_level(struct host *host, const struct record *record)
{
    struct host_thread *thread = find_thread(host, record->id);
    if (!thread || record->flags <= thread->rate_level)
        return;
    close_perf(thread);
    thread->rate_level = MIN(record->flags, RATE_LEVELS - 1);
    host->perf_due_ns = 0;
}

void host_withdraw_perf(struct host *host)
{
    vector_each (thread, &host->threads)
        close_perf(thread);
    host->perf_due_ns = 0;
    _Atomic uint32_t *uses_perf = &host->reader.ring.control->uses_perf;
    if (atomic_exchange(uses_perf, false))
        syscall(SYS_futex, uses_perf, FUTEX_WAKE, INT_MAX);
}

static void give_perf(struct host *host, struct host_thread *thread)
{
    struct sources *sources = host->hosts->sources;
    thread->perf_fd = perf_ticks_open(host->peer.pid, thread->tid, sources->sampling->interval_ns,
                                      thread->rate_level);
    if (thread->perf_fd >= 0) {
        aggregator_note_perf(sources->aggregator);
        return;
    }
    thread->perf_fd = PERF_FAILED;
    /* An exiting thread may be refused in any way. */
    int error_number = errno;
    if (error_number == ESRCH || error_number == ENOENT)
        return;
    struct error why, ignored;
    perf_ticks_explain(error_number, &why);
    if (perf_ticks_probe(&ignored) == 0 || error_number == EMFILE)
        REPORT(sources, ON_REFUSED, host->owner, .text = why.message, .method = METHOD_PERF_TICKS);
    else
        REPORT(sources, ON_PERF_TICKS_DENIED, NULL, .text = why.message);
}

static bool has_perf(const struct host *host)
{
    vector_each (thread, &host->threads)
        if (thread->perf_fd >= 0)
            return true;
    return false;
}

void host_update_perf(struct host *host, int64_t now_ns)
{
    struct ring_control *control = host->reader.ring.control;
    uint32_t tick_signal = control->tick_signal;
    if (tick_signal == (host->has_left_sigurg ? SIGURG : SPARE_SIGNAL)) {
        host->has_left_sigurg = !host->has_left_sigurg;
        REPORT(host->hosts->sources, ON_SIGURG_USE, host->owner,
               .uses_sigurg = host->has_left_sigurg);
    }
    if (now_ns >= host->perf_due_ns && gets_perf(host) && !control->refuses_perf &&
        tick_signal == SIGURG && !control->has_exited) {
        /* uses_perf is set first and refuses_perf is read again before each event, so that a host
         * which starts to refuse meanwhile either sees the one or is seen by the other. */
        control->uses_perf = true;
        host->perf_due_ns = INT64_MAX;
        vector_each (thread, &host->threads) {
            if (now_ns < thread->perf_due_ns)
                host->perf_due_ns = MIN(host->perf_due_ns, thread->perf_due_ns);
            else if (thread->perf_fd == PERF_NOT_TRIED && gets_perf(host) && !control->refuses_perf)
                give_perf(host, thread);
        }
    }
    if (control->uses_perf && (control->refuses_perf || (!gets_perf(host) && !has_perf(host))))
        host_withdraw_perf(host);
}
