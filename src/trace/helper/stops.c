#include "trace/helper/stops.h"

#include "ptrace/exec_rights.h"
#include "ptrace/filters.h"
#include "ptrace/wakeup.h"
#include "trace/hazards.h"
#include "trace/helper/hold.h"
#include "trace/helper/samples.h"
#include "trace/helper/slowdown.h"
#include "trace/helper/threads.h"
#include "trace/helper/timers.h"
#include "util/clock.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

/* A tracer that is asked to end waits this long for a tick, before it stops a thread itself. */
#define TICK_PATIENCE_NS (10 * NS_PER_MS)
/* It leaves the timers behind if it finds no thread to stop, or one that it has asked does not. */
#define LAST_PATIENCE_NS (100 * NS_PER_MS)
#define INTERRUPT_PATIENCE_NS (2 * NS_PER_S)

/* A crash reporter traces the process that has crashed. */
#define CRASHES                                                                           \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
     SIGNAL_BIT(SIGABRT))

/* A thread that leaves a stop takes any signal that waits for its process. If the process ignores
 * that signal, the thread that it has woken would get EINTR with no stop in which to mend that. So
 * that thread is given a moment to take the signal itself. */
static void resume(const struct traced_process *process, pid_t tid, int signal)
{
    enum { MAX_PAUSES = 20, PAUSE_US = 100 };
    struct __ptrace_peeksiginfo_args first = {0, PTRACE_PEEKSIGINFO_SHARED, 1};
    siginfo_t info;
    for (int pauses = 0; htab_elements(process->threads) > 1 && pauses < MAX_PAUSES; pauses++) {
        if (ptrace(PTRACE_PEEKSIGINFO, tid, &first, &info) <= 0)
            break;
        struct signal_sets signals = thread_signals(tid);
        if (!(signals.pending & signals.ignored))
            break;
        usleep(PAUSE_US);
    }
    bool stops_at_calls = tid == process->pid && process->call_stops_left;
    ptrace(stops_at_calls ? PTRACE_SYSCALL : PTRACE_CONT, tid, 0, (long)signal);
}

/* Any stop cancels a request to stop, and a thread cannot be mended or borrowed in the stop of a
 * call. So the request is made again. */
static void leave_call_stop(struct traced_process *process, struct traced_thread *thread)
{
    process->call_stops_left = 0;
    ptrace(PTRACE_INTERRUPT, thread->tracee.tid, 0, 0);
    ptrace(PTRACE_CONT, thread->tracee.tid, 0, 0);
    thread->is_interrupted = true;
    process->interrupted++;
}

/* A program that is traced from its exec has yet to set its signal mask. If one of its first calls
 * blocks the ticks, its timers are deleted before it runs another instruction. */
static void answer_call(struct traced_process *process, struct traced_thread *thread,
                        bool was_interrupted)
{
    enum tick_mask mask = trace_tick_mask(process->pid);
    if (mask == TICK_MASK_BLOCKS)
        process->asked_state = TRACER_SAW_STOP;
    if (mask == TICK_MASK_BLOCKS || was_interrupted) {
        leave_call_stop(process, thread);
        return;
    }
    process->call_stops_left = mask == TICK_MASK_IS_OPEN ? process->call_stops_left - 1 : 0;
    resume(process, thread->tracee.tid, 0);
}

/* Mending may have borrowed the thread, and met a stop of its job. */
static bool ends_tracing(const struct traced_thread *thread)
{
    int status = tracee_await_stop(&thread->tracee);
    if (status >= NSIG || status == TRACEE_GONE)
        return status_stops_job(status);
    return (SIGNAL_BIT(status) & CRASHES || status_stops_job(status)) &&
           !(thread_signals(thread->tracee.tid).ignored & SIGNAL_BIT(status));
}

/* The program may have a profiler of its own, or the library of another recording. */
static enum tracer_state resume_woken(struct traced_process *process, struct traced_thread *thread)
{
    if (wakeup_has_waiting_tick(&thread->tracee))
        wakeup_outrun_ticks(&thread->tracee, &thread->sleep);
    if (ends_tracing(thread))
        return TRACER_SAW_STOP;
    resume(process, thread->tracee.tid, 0);
    return TRACER_RUNNING;
}

/* For a stop that the thread would not have had alone, once its call has been seen to. */
static enum tracer_state go_on(struct traced_process *process, struct traced_thread *thread,
                               bool was_woken)
{
    enum tracer_state state =
        timers_need_update(process) ? timers_update(process, thread) : TRACER_RUNNING;
    if (state == TRACER_RUNNING && was_woken)
        return resume_woken(process, thread);
    if (state == TRACER_RUNNING)
        resume(process, thread->tracee.tid, 0);
    return state;
}

/* An ignored signal that has woken the call may wait behind a tick. Borrowing the thread would
 * discard that signal, and with it the stop in which to mend the call. */
static bool may_lose_waker(const struct traced_process *process, const struct traced_thread *thread)
{
    if (!timers_need_update(process) && !slowdown_is_on())
        return false;
    struct signal_sets signals = thread_signals(thread->tracee.tid);
    return signals.pending & signals.ignored & ~SIGNAL_BIT(SPARE_SIGNAL);
}

static enum tracer_state answer_tick(struct traced_process *process, struct traced_thread *thread,
                                     bool was_interrupted)
{
    cpu_state registers;
    struct traced_event event;
    if (!cpu_get(thread->tracee.tid, &registers))
        return TRACER_RUNNING;
    /* A tick that was blocked may end a wait whose mask lets it in. */
    bool was_woken =
        was_interrupted || cpu_result(&registers) == -EINTR || may_lose_waker(process, thread);
    if (was_woken)
        wakeup_resume(&thread->tracee, &thread->sleep, WOKEN_FOR_SYSTEM_CALLS);
    bool is_sampled = thread->has_early_sample;
    thread->has_early_sample = false;
    if (thread->timer == NO_TIMER || is_sampled)
        return go_on(process, thread, was_woken);
    wakeup_see_through(&thread->tracee, &registers);
    bool is_wanted = sample_capture(process, thread, &registers, &event);
    enum tracer_state state = was_woken ? TRACER_RUNNING : slowdown_spin_traced(thread);
    if (state == TRACER_RUNNING)
        state = go_on(process, thread, was_woken);
    sample_finish(process, thread, &event, is_wanted);
    return state;
}

/* A tick that waits behind another signal would be taken in that signal's handler, or where the
 * handler sends the thread, as Go's does. Its time was spent here. */
static void sample_waiting_tick(struct traced_process *process, struct traced_thread *thread)
{
    cpu_state registers;
    struct traced_event event;
    if (thread->has_early_sample || !timers_have_waiting_tick(thread) ||
        !cpu_get(thread->tracee.tid, &registers))
        return;
    sample_finish(process, thread, &event, sample_capture(process, thread, &registers, &event));
    thread->has_early_sample = true;
}

/* Has a call that the stop has woken go on. Returns the signal that the thread is to get, or 0. */
static int mend_call(struct traced_process *process, struct traced_thread *thread, int status)
{
    if (status < NSIG) {
        int signal = wakeup_answer_signal(&thread->tracee, &thread->sleep, status);
        process->has_been_woken |= !signal;
        return signal;
    }
    /* Besides the tracer's own request, a SIGCONT stops every thread like this. */
    if (status >> 8 == PTRACE_EVENT_STOP && !status_stops_job(status))
        wakeup_resume(&thread->tracee, &thread->sleep, WOKEN_FOR_SYSTEM_CALLS);
    return 0;
}

/* A stop takes two context switches, and costs the tracer as much again. A new thread makes several
 * more stops for its timer. Once the budget is spent, the timers are deleted and the tracer ends.
 */
static void charge_for_stop(struct traced_process *process, int status)
{
    enum { STOP_NS = 40 * NS_PER_US, STOPS_OF_NEW_THREAD = 10 };
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t stops = status >> 8 == PTRACE_EVENT_CLONE ? STOPS_OF_NEW_THREAD : 1;
    if (process->budget_ratio &&
        budget_spend(&process->budget, stops * STOP_NS, now_ns - process->charged_ns,
                     process->budget_ratio, TRACER_CREDIT_NS) &&
        process->asked_state == TRACER_RUNNING)
        process->asked_state = TRACER_OVER_BUDGET;
    process->charged_ns = now_ns;
}

static enum tracer_state answer_stop(struct traced_process *process, struct traced_thread *thread,
                                     int status)
{
    bool was_interrupted = thread->is_interrupted;
    process->interrupted -= was_interrupted;
    thread->is_interrupted = false;
    if (status >> 8 == PTRACE_EVENT_EXEC) {
        exec_restore_rights(process->pid);
        return TRACER_SAW_EXEC;
    }
    if (status == SYSCALL_STOP) {
        answer_call(process, thread, was_interrupted);
        return TRACER_RUNNING;
    }
    if (timers_have_ticked(process, thread, status))
        return answer_tick(process, thread, was_interrupted);
    charge_for_stop(process, status);
    int signal = mend_call(process, thread, status);
    if (status < NSIG && !signal)
        return resume_woken(process, thread);
    if (ends_tracing(thread))
        return TRACER_SAW_STOP;
    if (status >> 8 == PTRACE_EVENT_STOP)
        return go_on(process, thread, true);
    if (signal)
        sample_waiting_tick(process, thread);
    resume(process, thread->tracee.tid, signal);
    return TRACER_RUNNING;
}

static enum tracer_state answer_event(struct traced_process *process, const siginfo_t *info)
{
    pid_t tid = info->si_pid;
    struct traced_thread *thread = htab_find(process->threads, &tid);
    if (info->si_code != CLD_TRAPPED) {
        if (thread) {
            sample_end_of_thread(process, thread);
            timers_spend(process, thread);
            process->interrupted -= thread->is_interrupted;
            htab_remove_elt(process->threads, &tid);
        }
        /* The main thread's status is its parent's to take, which may be this process. */
        if (tid == process->pid)
            return TRACER_DONE;
        waitpid(tid, NULL, __WALL);
        return TRACER_RUNNING;
    }
    bool is_other_process = !thread && syscall(SYS_tgkill, process->pid, tid, 0) < 0;
    if (is_other_process) { /* which clone has made */
        ptrace(PTRACE_DETACH, tid, 0, 0);
        return TRACER_RUNNING;
    }
    return answer_stop(process, thread ?: threads_add(process, tid), info->si_status);
}

/* A program may block the ticks at any time. A C library does that too, but only for a moment. */
static bool has_kept_ticks_blocked(struct traced_process *process)
{
    enum { LOOKS_IN_A_ROW = 2 };
    bool blocks = !process->has_ticked && trace_tick_mask(process->pid) == TICK_MASK_BLOCKS;
    process->has_ticked = false;
    process->blocked_looks = blocks ? process->blocked_looks + 1 : 0;
    return process->blocked_looks >= LOOKS_IN_A_ROW;
}

/* A sanitizer that is linked in shows only once it has started. */
static bool has_new_hazard(struct traced_process *process)
{
    enum { LAST_CHECK = 64 };
    int64_t looks = ++process->looks;
    return has_kept_ticks_blocked(process) ||
           (looks <= LAST_CHECK && !(looks & (looks - 1)) && trace_maps_sanitizer(process->pid));
}

static enum tracer_state follow(struct traced_process *process)
{
    enum { QUICK_TRIES = 8 };
    enum tracer_state state = TRACER_RUNNING;
    for (int64_t asked_ns = 0; state == TRACER_RUNNING;) {
        bool is_look_due = atomic_exchange(&process->is_look_due, false);
        if (is_look_due && has_new_hazard(process))
            process->asked_state = TRACER_SAW_STOP;
        if (is_look_due && !filters_allow_detours(process->pid))
            return TRACER_REFUSED;
        if (is_look_due && (trace_is_shut_out(process->pid) || !threads_look(process)))
            return TRACER_SAW_STOP;
        bool is_asked = process->asked_state != TRACER_RUNNING;
        int64_t now_ns = is_asked ? clock_ns(CLOCK_MONOTONIC) : 0;
        asked_ns = asked_ns ?: now_ns;
        if (now_ns - asked_ns > (process->interrupted ? INTERRUPT_PATIENCE_NS : LAST_PATIENCE_NS))
            return process->asked_state;

        /* No timer fires yet, or any more, so a thread has to be stopped to update them. */
        siginfo_t info = {0};
        int flags = WEXITED | WNOWAIT | __WALL | __WNOTHREAD;
        bool needs_stop = timers_need_update(process) && !process->interrupted &&
                          (is_asked ? now_ns - asked_ns > TICK_PATIENCE_NS
                                    : is_look_due || process->refusals < QUICK_TRIES);
        if (needs_stop && waitid(P_ALL, 0, &info, flags | WNOHANG) == 0 && !info.si_pid)
            threads_interrupt_one(process);
        process->has_more_to_do = process->unseen.count || is_asked;
        if (waitid(P_ALL, 0, &info, flags) < 0 && errno != EINTR)
            return TRACER_DONE;
        if (info.si_pid)
            state = answer_event(process, &info);
    }
    return state;
}

/* A signal that the process ignores is queued until the tracer has ended, and may be about to cut a
 * call short. A thread that is stopped at that end discards such a signal before it goes on. The
 * sleepers are worth waking for that only in a process that gets such signals. There even one in an
 * exact sleep is at risk, since it may wake and begin another call before that end. */
static int stop_if_at_risk(void **slot, void *data)
{
    struct traced_process *process = data;
    struct traced_thread *thread = *slot;
    sleep_look(&thread->tracee, &thread->sleep);
    enum stop_cost cost = thread->sleep.cost;
    enum stop_cost limit = process->has_been_woken ? STOP_NEEDS_TRANSFER : STOP_FINDS_IT_RUNNING;
    /* Even an exact sleep would go on by restart_syscall, which a new filter may kill for. */
    if (cost != STOP_IS_EXACT                       ? cost <= limit
        : filters_allow_detours(thread->tracee.tid) ? process->has_been_woken
                                                    : !thread->tracee.is_32_bit)
        thread->is_interrupted = ptrace(PTRACE_INTERRUPT, thread->tracee.tid, 0, 0) == 0;
    return 1;
}

struct release {
    struct traced_process *process;
    int64_t deadline_ns;
};

/* The thread stays in its stop, whose signal is delivered when the tracer ends. */
static int mend_if_stopped(void **slot, void *data)
{
    const struct release *release = data;
    struct traced_thread *thread = *slot;
    const struct tracee *tracee = &thread->tracee;
    siginfo_t info = {0};
    while (waitid(P_PID, tracee->tid, &info, WEXITED | WNOWAIT | __WALL | WNOHANG) == 0 &&
           !info.si_pid && thread->is_interrupted &&
           clock_ns(CLOCK_MONOTONIC) < release->deadline_ns &&
           proc_task_status(tracee->pid, tracee->tid).is_live)
        usleep(50);
    if (!info.si_pid || info.si_code != CLD_TRAPPED)
        return 1;
    /* A tick, or the stop of a call, is exchanged for a stop with no signal. */
    int status = info.si_status;
    if (status == SYSCALL_STOP) {
        leave_call_stop(release->process, thread);
        status = tracee_await_stop(tracee);
    }
    if (timers_have_ticked(release->process, thread, status)) {
        wakeup_resume(tracee, &thread->sleep, WOKEN_FOR_SYSTEM_CALLS);
        ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
        status = tracee_run(tracee, PTRACE_CONT, 0);
    }
    if (status >> 8 == PTRACE_EVENT_EXEC) {
        exec_restore_rights(tracee->pid);
    } else if (status != TRACEE_GONE) {
        mend_call(release->process, thread, status);
        wakeup_outrun_ticks(tracee, &thread->sleep);
    }
    return 1;
}

static void release_threads(struct traced_process *process)
{
    struct release release = {process, clock_ns(CLOCK_MONOTONIC) + INTERRUPT_PATIENCE_NS};
    htab_traverse_noresize(process->threads, stop_if_at_risk, process);
    htab_traverse_noresize(process->threads, mend_if_stopped, &release);
}

void *stops_serve(void *traced_process)
{
    struct traced_process *process = traced_process;
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, WAKE_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &wake, NULL);
    process->tracer_tid = (pid_t)syscall(SYS_gettid);
    process->threads = id_table_new(free);
    int failure = process->seize_error =
        process->begins_at_exec ? hold_at_exec(process) : threads_seize(process);
    sem_post(&process->has_seized);

    timers_find_spent(process);
    enum tracer_state state = failure ? TRACER_DONE : follow(process);
    timers_spend_all(process);
    if (state == TRACER_SAW_EXEC) /* which has ended the other threads and deleted the timers */
        process->spent_timers.count = 0;
    else
        release_threads(process);
    htab_delete(process->threads);
    vector_free(&process->unarmed);
    vector_free(&process->unseen);
    free(process->stack);
    process->stack = NULL;
    process->interrupted = process->looks = process->refusals = process->call_stops_left = 0;
    process->budget = (struct budget){0};
    process->ignores_ticks = false;
    process->blocked_looks = 0;
    process->has_more_to_do = false;
    pthread_mutex_lock(&process->lock);
    process->state = state;
    pthread_mutex_unlock(&process->lock);
    return NULL;
}
