#include "collect/pacing.h"

#include "collect/sources/remote/remote.h"
#include "collect/sources/ring/host_threads.h"
#include "collect/steadiness.h"
#include "common/macros.h"
#include "profile/languages.h"
#include "profile/paced.h"
#include "util/clock.h"
#include "util/id_table.h"
#include "util/proc.h"

#define LOOK_EVERY_NS (400 * NS_PER_MS)
/* A loop that drifts past the ticks, and so is measured well, can be in step for a while. */
#define LEAST_WATCHED_NS (2 * NS_PER_S)

enum { COST_RATIO = 1000, MAX_NOTES = 5 };
enum { MAX_BURST_TICKS = 4, MAX_WAKEUPS_A_SECOND = 2000, MIN_BUSY_PERCENT = 1 };

struct paced_thread {
    uint32_t tid;
    bool is_marked;
    int64_t cpu_ns, queued_ns, wakeups, watched_ns;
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

static const struct remote_thread *find_traced(const struct process *process, pid_t tid)
{
    return process->state == PROCESS_REMOTE ? htab_find(process->handles->remote->threads, &tid)
                                            : NULL;
}

static bool is_in_step(const struct process *process, pid_t tid, double busy_share)
{
    if (process->state == PROCESS_HOST) {
        const struct host_thread *thread = host_find_thread(process->handles->host, tid);
        return thread && tick_log_is_in_step(&thread->met_at, busy_share);
    }
    const struct remote_thread *traced = find_traced(process, tid);
    return traced && tick_log_is_in_step(&traced->met_at, busy_share);
}

/* Counts of wake-ups find a loop that no tick meets, and the ticks one that has other wake-ups. */
static bool is_paced(const struct process *process, const struct paced_thread *before,
                     struct paced_thread *now, int64_t span_ns)
{
    double seconds = (double)span_ns / NS_PER_S, wakeups = (double)(now->wakeups - before->wakeups);
    double cpu_ns = (double)(now->cpu_ns - before->cpu_ns);
    bool has_short_bursts = cpu_ns < wakeups * MAX_BURST_TICKS * (double)clock_tick_ns();
    if (!has_short_bursts || wakeups > MAX_WAKEUPS_A_SECOND * seconds ||
        100 * cpu_ns < MIN_BUSY_PERCENT * (double)span_ns)
        now->steadiness.wakeups_a_second = wakeups / seconds;
    else if (steadiness_add(&now->steadiness, wakeups, seconds))
        return true;
    /* Time in the queue counts as busy, since threads that share a CPU take turns by the tick,
     * wherever they are in their work. */
    double busy_ns = cpu_ns + (double)(now->queued_ns - before->queued_ns);
    return has_short_bursts && now->watched_ns >= LEAST_WATCHED_NS &&
           is_in_step(process, (pid_t)now->tid, MIN(busy_ns / (double)span_ns, 1));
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
    const struct remote_thread *traced = find_traced(process, tid);
    return (struct paced_thread){.tid = tid,
                                 .cpu_ns = schedule.cpu_ns,
                                 .queued_ns = schedule.queued_ns,
                                 .wakeups = sleeps - (traced ? traced->ticks : 0)};
}

static void note_rotation(void *rotates, const struct mapping *mapping)
{
    const struct language *language = language_of_runtime_file(mapping->path);
    *(bool *)rotates |= language && language->rotates_threads;
}

/* Busy threads that share a global lock also wake at a steady pace. But each goes on from wherever
 * it was stopped, so its work is not in step with the clock. */
static bool threads_take_turns(const struct process *process, int64_t awake_ns, int64_t span_ns)
{
    enum { NEVER_IDLE_PERCENT = 85 };
    bool rotates = false;
    if (100 * awake_ns >= NEVER_IDLE_PERCENT * span_ns)
        proc_each_mapping((pid_t)process->pid, note_rotation, &rotates);
    return rotates;
}

static void look_at(struct pacing *pacing, const struct sources *sources,
                    const struct process *process, htab_t seen, int64_t span_ns)
{
    pid_list tids = {0};
    VECTOR(struct paced_thread *) steady = {0};
    int64_t awake_ns = 0;
    proc_list_threads((pid_t)process->pid, &tids);
    vector_each (tid, &tids) {
        if (!has_timer_alone(process, *tid) || htab_find(seen, tid))
            continue;
        struct paced_thread *now = XNEW(struct paced_thread);
        *now = read_thread(process, *tid);
        *htab_find_slot(seen, tid, INSERT) = now;
        const struct paced_thread *before =
            pacing->threads ? htab_find(pacing->threads, tid) : NULL;
        if (!before)
            continue;
        awake_ns += now->cpu_ns - before->cpu_ns + now->queued_ns - before->queued_ns;
        now->steadiness = before->steadiness;
        now->is_marked = before->is_marked;
        now->watched_ns = before->watched_ns + span_ns;
        if (!now->is_marked && is_paced(process, before, now, span_ns))
            vector_push(&steady, now);
    }
    bool take_turns = steady.count && threads_take_turns(process, awake_ns, span_ns);
    vector_each (thread, &steady) {
        if (take_turns) {
            (*thread)->steadiness.log_odds = 0;
            continue;
        }
        (*thread)->is_marked = true;
        mark_thread(sources, process, (pid_t)(*thread)->tid);
        if (pacing->notes++ < MAX_NOTES)
            add_note(sources, process, *thread);
    }
    vector_free(&steady);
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
