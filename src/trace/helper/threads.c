#include "trace/helper/threads.h"

#include <errno.h>

struct traced_thread *threads_add(struct traced_process *process, pid_t tid)
{
    struct traced_thread fresh = {tid, process->main_thread, .timer = NO_TIMER};
    fresh.tracee.tid = tid;
    vector_push(&process->unarmed, tid);
    return *htab_find_slot(process->threads, &tid, INSERT) =
               xmemdup(&fresh, sizeof fresh, sizeof fresh);
}

/* Returns false if the thread sleeps where an ignored signal must not wake it. */
static bool look_at(struct traced_process *process, pid_t tid)
{
    struct traced_thread *thread = htab_find(process->threads, &tid);
    if (thread)
        sleep_look(&thread->tracee, &thread->sleep);
    return !thread || process->accepts_risks || thread->sleep.cost != STOP_IS_HARMFUL ||
           !call_may_lose_descriptors(&thread->tracee, &thread->sleep.call);
}

/* A thread that starts meanwhile is seized with its creator, if that is. */
int threads_seize(struct traced_process *process)
{
    int failure = ESRCH;
    pid_t pid = process->pid;
    process->main_thread = tracee_describe(pid);
    for (size_t before = SIZE_MAX; before != htab_elements(process->threads);) {
        pid_list tids = {0};
        before = htab_elements(process->threads);
        proc_list_threads(pid, &tids);
        vector_each (tid, &tids) {
            if (htab_find(process->threads, tid))
                continue;
            struct traced_thread *thread = threads_add(process, *tid);
            if (!look_at(process, *tid)) {
                vector_free(&tids);
                return EBUSY;
            }
            if (tracee_seize(&thread->tracee, THREAD_TRACE_OPTIONS))
                continue;
            if (errno != ESRCH && proc_task_status(pid, *tid).is_live)
                failure = EPERM;
            htab_remove_elt(process->threads, tid);
        }
        vector_free(&tids);
    }
    if (!htab_elements(process->threads))
        return failure;
    process->has_own_pids = proc_own_pid(pid) != pid;
    /* An exec from now on is reported, but one may have come before the seizing. */
    if (tracee_describe(pid).vdso_end != process->main_thread.vdso_end)
        return ESRCH;
    return process->main_thread.vdso_end ? 0 : ENOEXEC;
}

static int list_as_unseen(void **slot, void *unseen)
{
    vector_push((pid_list *)unseen, ((struct traced_thread *)*slot)->tracee.tid);
    return 1;
}

/* The kernel gives most signals to the main thread. The others take turns. */
bool threads_look(struct traced_process *process)
{
    enum { OTHERS_PER_LOOK = 2 };
    pid_list *unseen = &process->unseen;
    if (!unseen->count && atomic_exchange(&process->has_run, false))
        htab_traverse_noresize(process->threads, list_as_unseen, unseen);
    bool is_safe = look_at(process, process->pid);
    for (int i = 0; i < OTHERS_PER_LOOK && unseen->count;) {
        pid_t tid = unseen->items[--unseen->count];
        if (tid != process->pid)
            is_safe &= look_at(process, tid), i++;
    }
    return is_safe;
}

/* While the main thread is stopped, its process's signals go to another. */
static int rank_of(const struct traced_thread *thread)
{
    bool is_main = thread->tracee.tid == thread->tracee.pid;
    return 2 * (thread->refusals * STOP_IS_HARMFUL + (int)thread->sleep.cost) + is_main;
}

static int consider(void **slot, void *choice)
{
    struct traced_thread *thread = *slot, **best = choice;
    sleep_look(&thread->tracee, &thread->sleep);
    if (thread->sleep.cost != STOP_IS_HARMFUL && (!*best || rank_of(thread) < rank_of(*best)))
        *best = thread;
    return rank_of(thread) > 0;
}

void threads_interrupt_one(struct traced_process *process)
{
    struct traced_thread *best = NULL;
    htab_traverse_noresize(process->threads, consider, &best);
    if (!best)
        return;
    sleep_look(&best->tracee, &best->sleep);
    if (best->sleep.cost != STOP_IS_HARMFUL &&
        ptrace(PTRACE_INTERRUPT, best->tracee.tid, 0, 0) == 0) {
        best->is_interrupted = true;
        process->interrupted++;
    }
}
