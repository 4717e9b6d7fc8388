#include "collect/pacing.h"

#include "collect/sources/remote/remote.h"
#include "collect/sources/ring/host_threads.h"
#include "collect/steadiness.h"
#include "common/macros.h"
#include "profile/paced.h"
#include "util/clock.h"
#include "util/id_table.h"
#include "util/proc.h"

#define LOOK_EVERY_NS (400 * NS_PER_MS)

enum { COST_RATIO = 1000, MAX_NOTES = 5 };
enum { MAX_BURST_TICKS = 4, MAX_WAKEUPS_A_SECOND = 2000, MIN_BUSY_PERCENT = 1 };

struct paced_thread {
    uint32_t tid;
    bool is_marked;
    int64_t cpu_ns, wakeups;
    struct steadiness steadiness;
};

/* Some threads of a host may lack the perf event that others have, as in a pid namespace. */
static bool has_timer_alone(const struct process *process, pid_t tid)
{
    if (process->state != PROCESS_HOST)
        return process->tracing == METHOD_TRACING || process->tracing == METHOD_TRACING_OVER_PERF;
    const struct host_thread *thread = host_find_thread(process->handles->host, tid);
    return !thread || thread->perf_fd < 0;
}

static bool is_steady(const struct paced_thread *before, struct paced_thread *now, int64_t span_ns)
{
    double seconds = (double)span_ns / NS_PER_S, wakeups = (double)(now->wakeups - before->wakeups);
    double cpu_ns = (double)(now->cpu_ns - before->cpu_ns);
    if (wakeups <= MAX_WAKEUPS_A_SECOND * seconds &&
        100 * cpu_ns >= MIN_BUSY_PERCENT * (double)span_ns &&
        cpu_ns < wakeups * MAX_BURST_TICKS * (double)clock_tick_ns())
        return steadiness_add(&now->steadiness, wakeups, seconds);
    now->steadiness.wakeups_a_second = wakeups / seconds;
    return false;
}

static void add_note(const struct sources *sources, const struct process *process,
                     const struct paced_thread *thread)
{
    char name[THREAD_NAME_BYTES] = "";
    proc_read_name((pid_t)process->pid, (pid_t)thread->tid, name, sizeof name);
    aggregator_add_note(
        sources->aggregator,
        "Thread %s (%u) of %s wakes at a steady pace, and timers may meet it at the same points "
        "each time. Its total is right, but the shares of its functions, which are "
        "marked" PACED_MARK
        ", can be far off, and get no verdict. Perf events avoid that; see wick doctor.",
        name, thread->tid, process->program);
}

/* A host knows its threads by their ids in its own pid namespace. */
static void mark_thread(const struct sources *sources, const struct process *process, pid_t tid)
{
    pid_t known_tid = process->state == PROCESS_HOST ? proc_own_pid(tid) : tid;
    aggregator_mark_paced(sources->aggregator, (struct paced_thread_id){process->pid, known_tid});
}

static struct paced_thread read_thread(const struct process *process, pid_t tid)
{
    struct schedule schedule = {0};
    proc_schedule((pid_t)process->pid, tid, &schedule);
    int64_t sleeps = proc_status_number(tid, "voluntary_ctxt_switches", 0, 0);
    /* A traced thread also sleeps once for each of its samples. */
    const struct remote_thread *traced = process->state == PROCESS_REMOTE
                                             ? htab_find(process->handles->remote->threads, &tid)
                                             : NULL;
    return (struct paced_thread){
        .tid = tid, .cpu_ns = schedule.cpu_ns, .wakeups = sleeps - (traced ? traced->ticks : 0)};
}

static void look_at(struct pacing *pacing, const struct sources *sources,
                    const struct process *process, htab_t seen, int64_t span_ns)
{
    pid_list tids = {0};
    proc_list_threads((pid_t)process->pid, &tids);
    vector_each (tid, &tids) {
        if (!has_timer_alone(process, *tid))
            continue;
        struct paced_thread now = read_thread(process, *tid);
        const struct paced_thread *before =
            pacing->threads ? htab_find(pacing->threads, tid) : NULL;
        if (before) {
            now.steadiness = before->steadiness;
            now.is_marked = before->is_marked || is_steady(before, &now, span_ns);
        }
        if (now.is_marked && !before->is_marked) {
            mark_thread(sources, process, *tid);
            if (pacing->notes++ < MAX_NOTES)
                add_note(sources, process, &now);
        }
        void **slot = htab_find_slot(seen, tid, INSERT);
        *slot = *slot ?: xmemdup(&now, sizeof now, sizeof now);
    }
    vector_free(&tids);
}

void pacing_look(struct pacing *pacing, const struct sources *sources, int64_t now_ns)
{
    if (now_ns < pacing->due_ns || sources->sampling->events.ticked == EVENT_NONE)
        return;
    int64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    htab_t seen = id_table_new(free);
    vector_each (process, &sources->tree->rows)
        if ((*process)->state == PROCESS_HOST || (*process)->tracing != METHOD_NONE)
            look_at(pacing, sources, *process, seen, now_ns - pacing->looked_ns);
    pacing_free(pacing);
    pacing->threads = seen;
    pacing->looked_ns = now_ns;
    int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    pacing->due_ns = now_ns + MAX(LOOK_EVERY_NS, cost_ns * COST_RATIO);
}

void pacing_free(struct pacing *pacing)
{
    if (pacing->threads)
        htab_delete(pacing->threads);
}
