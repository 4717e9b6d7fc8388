#include "trace/stops.h"

#include "common/macros.h"
#include "trace/timers.h"
#include "trace/wakeups.h"
#include "util/clock.h"
#include "util/proc.h"
#include "wire/records.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_PATIENCE_NS (10 * NS_PER_MS)  /* for a tick, before a thread is stopped instead */
#define LAST_PATIENCE_NS (100 * NS_PER_MS) /* for any stop, before timers are left behind */

/* A stop costs a thread up to 0.2 ms. Once a thread has had this many, its ticks are made rarer. */
enum { FREQUENT_TICKS = 1250 };
#define RARE_PERIOD_NS (11 * NS_PER_MS)

/* A copy ends where the stack's mapping does. One that does not, as of a goroutine's stack on the
 * heap, is followed by so many small ones. */
enum {
    COPY_BYTES = MAX_STACK_COPY_BYTES - RED_ZONE_BYTES,
    SMALL_COPY_BYTES = 32 << 10,
    SMALL_COPIES = 63
};
enum { MAX_QUEUED_BYTES = 32 << 20 };
enum { NO_TIMER = -1 };

struct traced_thread {
    uint32_t tid;
    int timer, small_copies;
    int64_t ticks;
    bool is_interrupted; /* by us, perhaps in a call */
    bool has_left_rest;  /* at its last stop, perhaps early */
    int64_t start_cpu_ns, last_cpu_ns;
    struct rest_of_call rest;
};

static int64_t cpu_ns_of(const struct tracer *tracer, pid_t tid)
{
    struct schedule schedule = {0};
    proc_schedule(tracer->pid, tid, &schedule);
    return schedule.cpu_ns;
}

static struct traced_thread *add_thread(struct tracer *tracer, pid_t tid)
{
    struct traced_thread fresh = {.tid = tid, .timer = NO_TIMER};
    vector_push(&tracer->unarmed, tid);
    return *htab_find_slot(tracer->threads, &tid, INSERT) =
               xmemdup(&fresh, sizeof fresh, sizeof fresh);
}

/* Seizing stops nobody. A thread that starts meanwhile is seized with its creator, if that is. */
static int seize_threads(struct tracer *tracer)
{
    int failure = ESRCH;
    for (size_t before = SIZE_MAX; before != htab_elements(tracer->threads);) {
        pid_list tids = {0};
        before = htab_elements(tracer->threads);
        proc_list_threads(tracer->pid, &tids);
        vector_each (tid, &tids) {
            if (htab_find(tracer->threads, tid))
                continue;
            if (ptrace(PTRACE_SEIZE, *tid, 0,
                       PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD) == 0)
                add_thread(tracer, *tid);
            else if (errno != ESRCH && proc_task_status(tracer->pid, *tid).is_live)
                failure = EPERM;
        }
        vector_free(&tids);
    }
    if (!htab_elements(tracer->threads))
        return failure;
    tracer->has_own_pids = proc_status_number(tracer->pid, "NSpid", 1, 0) != tracer->pid;
    tracer->is_32_bit = proc_is_32_bit(tracer->pid);
    tracer->call_site = errand_find_call_site(tracer->pid);
    return tracer->call_site ? 0 : ENOEXEC;
}

static void publish(struct tracer *tracer, struct traced_event event)
{
    pthread_mutex_lock(&tracer->lock);
    if (event.kind == TRACED_SAMPLE && tracer->queued_bytes > MAX_QUEUED_BYTES) {
        free(event.stack);
        event = (struct traced_event){TRACED_LOSS, event.tid, .weight_ns = event.weight_ns};
    }
    tracer->queued_bytes += event.stack_size;
    vector_push(&tracer->events, event);
    pthread_mutex_unlock(&tracer->lock);
}

/* Whether the tick came in the kernel. The mark of a page fault is also that of a string
 * instruction that was interrupted, so the process's kernel time must have grown too. */
static bool has_left_kernel(struct tracer *tracer, pid_t tid,
                            const struct user_regs_struct *registers)
{
    int64_t before_ns = tracer->kernel_ns;
    tracer->kernel_ns = proc_kernel_ns(tracer->pid);
    return tracee_call(tid, *registers, (uint64_t[6]){0}) >= 0 ||
           (traced_repeats_instruction(registers) && tracer->kernel_ns > before_ns);
}

static size_t copy_stack(struct tracer *tracer, struct traced_thread *thread, uint64_t sp)
{
    size_t size = proc_read_memory((pid_t)thread->tid, sp, tracer->stack,
                                   thread->small_copies ? SMALL_COPY_BYTES : COPY_BYTES);
    thread->small_copies = size == COPY_BYTES ? SMALL_COPIES : MAX(thread->small_copies - 1, 0);
    return size;
}

/* Returns whether the thread was resumed. */
static bool take_sample(struct tracer *tracer, struct traced_thread *thread, bool may_resume)
{
    pid_t tid = (pid_t)thread->tid;
    struct user_regs_struct registers;
    if (thread->timer == NO_TIMER || !tracee_get(tid, &registers))
        return false;
    struct traced_event event = {TRACED_SAMPLE, tid, .time_ns = clock_ns(CLOCK_MONOTONIC)};
    bool is_wanted = tracer->scope == TRACE_ALL_TIME || has_left_kernel(tracer, tid, &registers);
    if (is_wanted)
        event.stack_size = copy_stack(tracer, thread, traced_sp(&registers));
    /* A tick that was blocked may end a wait whose mask lets it in. */
    if (traced_undo_interruption(&registers))
        tracee_set(tid, &registers);
    if (may_resume)
        ptrace(PTRACE_CONT, tid, 0, 0);

    traced_registers(&event.registers, &registers);
    event.is_32_bit = traced_is_32_bit(&registers);
    event.cpu_ns = MAX(cpu_ns_of(tracer, tid) - thread->start_cpu_ns, thread->last_cpu_ns);
    /* The first tick also stands for the time after the last, and for threads that meet none. */
    event.weight_ns = thread->last_cpu_ns ? event.cpu_ns - thread->last_cpu_ns
                                          : MAX(tracer->interval_ns, clock_tick_ns());
    thread->last_cpu_ns = event.cpu_ns;
    if (is_wanted) {
        event.stack = xmemdup(tracer->stack, event.stack_size, event.stack_size + 1);
        publish(tracer, event);
    }
    return may_resume;
}

static int spend_timer(void **slot, void *data)
{
    struct traced_thread *thread = *slot;
    if (thread->timer != NO_TIMER)
        vector_push(&((struct tracer *)data)->spent_timers, thread->timer);
    thread->timer = NO_TIMER;
    return 1;
}

static void end_thread(struct tracer *tracer, struct traced_thread *thread)
{
    pid_t tid = (pid_t)thread->tid;
    if (thread->timer != NO_TIMER && tracer->scope == TRACE_ALL_TIME)
        publish(tracer,
                (struct traced_event){TRACED_THREAD_END, tid,
                                      .cpu_ns = cpu_ns_of(tracer, tid) - thread->start_cpu_ns});
    spend_timer(&(void *){thread}, tracer);
    tracer->interrupted -= thread->is_interrupted;
    htab_remove_elt(tracer->threads, &tid);
}

static bool arm_threads(struct tracer *tracer, struct errand *errand)
{
    if (!tracer->is_prepared && !(tracer->is_prepared = timers_prepare(errand)))
        return false;
    bool has_armed = false;
    vector_each (tid, &tracer->unarmed) {
        struct traced_thread *thread = htab_find(tracer->threads, tid);
        if (thread && thread->timer != NO_TIMER && thread->ticks >= FREQUENT_TICKS)
            timers_set(errand, thread->timer, RARE_PERIOD_NS);
        if (!thread || thread->timer != NO_TIMER)
            continue;
        pid_t own_tid =
            tracer->has_own_pids ? (pid_t)proc_status_number(*tid, "NSpid", LAST_COLUMN, 0) : *tid;
        thread->timer = own_tid ? timers_start(errand, own_tid, tracer->interval_ns) : NO_TIMER;
        thread->start_cpu_ns = cpu_ns_of(tracer, *tid);
        has_armed |= thread->timer != NO_TIMER;
    }
    tracer->unarmed.count = 0;
    const struct traced_thread *own = htab_find(tracer->threads, &errand->tid);
    return has_armed || own->timer != NO_TIMER || errand->has_failed;
}

static bool stops_jobs(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* Has a thread, in a stop that is ours alone, make and delete the timers of all. */
static enum tracer_state run_errand(struct tracer *tracer, pid_t tid)
{
    struct errand errand;
    bool is_last = tracer->should_stop;
    if (!timers_are_allowed(tid))
        return TRACER_REFUSED;
    if (!errand_begin(&errand, tracer->pid, tid, tracer->call_site))
        return TRACER_RUNNING;
    if (is_last)
        htab_traverse_noresize(tracer->threads, spend_timer, tracer);
    bool is_armed = is_last || arm_threads(tracer, &errand);
    vector_each (timer, &tracer->spent_timers)
        timers_delete(&errand, *timer);
    tracer->spent_timers.count = 0;
    if (stops_jobs(errand_end(&errand) & 0xff))
        return TRACER_SAW_STOP;
    return is_last ? TRACER_DONE : is_armed ? TRACER_RUNNING : TRACER_REFUSED;
}

static bool has_errand(const struct tracer *tracer)
{
    return tracer->unarmed.count || tracer->should_stop;
}

static bool is_ignored(pid_t tid, int signal)
{
    char caught[32] = "", ignored[32] = "";
    proc_status_field(tid, "SigCgt", caught, sizeof caught);
    proc_status_field(tid, "SigIgn", ignored, sizeof ignored);
    bool is_by_default =
        signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH || signal == SIGCONT;
    return strtoull(ignored, NULL, 16) >> (signal - 1) & 1 ||
           (is_by_default && !(strtoull(caught, NULL, 16) >> (signal - 1) & 1));
}

/* Alone, a thread is not woken by a signal that it ignores. Returns the signal to pass on. */
static int undo_if_ignored(struct traced_thread *thread, int signal)
{
    pid_t tid = (pid_t)thread->tid;
    struct user_regs_struct registers;
    if (!tracee_get(tid, &registers) || tracee_call(tid, registers, (uint64_t[6]){0}) < 0 ||
        !is_ignored(tid, signal))
        return signal;
    wakeup_undo(tid, &thread->rest);
    return 0;
}

static enum tracer_state handle_stop(struct tracer *tracer, struct traced_thread *thread,
                                     int status)
{
    pid_t tid = (pid_t)thread->tid;
    int event = status >> 8, signal = event || status == SYSCALL_STOP ? 0 : status;
    bool is_ours = event == PTRACE_EVENT_STOP, was_interrupted = thread->is_interrupted;
    tracer->interrupted -= was_interrupted;
    thread->is_interrupted = false;
    /* A stop at the entry of a call sends a tick that is due, which then cuts the call short. */
    bool breaks_rest = status != SYSCALL_STOP && (thread->rest.is_running || thread->has_left_rest);
    if (status == SYSCALL_STOP)
        wakeup_follow_rest(tid, &thread->rest);
    else if (thread->rest.is_running)
        wakeup_drop_rest(tid, &thread->rest);
    thread->has_left_rest = status == SYSCALL_STOP && !thread->rest.is_running;

    if (event == PTRACE_EVENT_EXEC) {
        errand_restore_rights(tracer->pid);
        return TRACER_SAW_EXEC;
    }
    if (stops_jobs(status & 0xff))
        return TRACER_SAW_STOP;
    siginfo_t info;
    if (signal == SPARE_SIGNAL && ptrace(PTRACE_GETSIGINFO, tid, 0, &info) == 0 &&
        timer_has_sent(&info)) {
        if (++thread->ticks == FREQUENT_TICKS && tracer->interval_ns < RARE_PERIOD_NS)
            vector_push(&tracer->unarmed, tid);
        if (take_sample(tracer, thread, !has_errand(tracer) && !breaks_rest))
            return TRACER_RUNNING;
        is_ours = true;
        signal = 0;
    } else if (signal) {
        signal = undo_if_ignored(thread, signal);
    }
    if (is_ours && (breaks_rest || (was_interrupted && event)))
        wakeup_undo(tid, &thread->rest);

    enum tracer_state state = TRACER_RUNNING;
    if (is_ours && has_errand(tracer) && !thread->rest.is_running)
        state = run_errand(tracer, tid);
    if (state == TRACER_RUNNING)
        ptrace(thread->rest.is_running ? PTRACE_SYSCALL : PTRACE_CONT, tid, 0, (long)signal);
    return state;
}

static enum tracer_state handle_event(struct tracer *tracer, const siginfo_t *info)
{
    pid_t tid = info->si_pid;
    struct traced_thread *thread = htab_find(tracer->threads, &tid);
    if (info->si_code != CLD_TRAPPED) {
        if (thread)
            end_thread(tracer, thread);
        /* The main thread's status is its parent's to take, which may be this process. */
        if (tid == tracer->pid)
            return TRACER_DONE;
        waitpid(tid, NULL, __WALL);
        return TRACER_RUNNING;
    }
    if (!thread &&
        syscall(SYS_tgkill, tracer->pid, tid, 0) < 0) { /* a process that clone has made */
        ptrace(PTRACE_DETACH, tid, 0, 0);
        return TRACER_RUNNING;
    }
    return handle_stop(tracer, thread ?: add_thread(tracer, tid), info->si_status);
}

struct choice {
    const struct tracer *tracer;
    struct traced_thread *thread;
    enum stop_harm harm;
};

static int consider_thread(void **slot, void *data)
{
    struct choice *choice = data;
    struct traced_thread *thread = *slot;
    enum stop_harm harm =
        thread->rest.is_running
            ? HARM_LIKELY
            : wakeup_harm(choice->tracer->pid, (pid_t)thread->tid, choice->tracer->is_32_bit);
    if (harm < choice->harm)
        *choice = (struct choice){choice->tracer, thread, harm};
    return harm != HARM_NONE;
}

/* No timer fires yet, or any more, so one thread has to be stopped for the errand. */
static void interrupt_one(struct tracer *tracer)
{
    struct choice choice = {tracer, NULL, HARM_LIKELY};
    htab_traverse_noresize(tracer->threads, consider_thread, &choice);
    if (choice.thread && tracee_interrupt((pid_t)choice.thread->tid)) {
        choice.thread->is_interrupted = true;
        tracer->interrupted++;
    }
}

/* A thread whose registers we have changed must get them back before we let go. */
static int release_thread(void **slot, void *data)
{
    struct traced_thread *thread = *slot;
    pid_t pid = ((struct tracer *)data)->pid, tid = (pid_t)thread->tid;
    if (thread->rest.is_running)
        wakeup_end_rest(pid, tid, &thread->rest);
    return spend_timer(slot, data);
}

static enum tracer_state follow(struct tracer *tracer)
{
    enum tracer_state state = TRACER_RUNNING;
    int64_t asked_ns = 0;
    while (state == TRACER_RUNNING) {
        siginfo_t info = {0};
        bool needs_stop = has_errand(tracer);
        int flags = WEXITED | WNOWAIT | __WALL | __WNOTHREAD | (needs_stop ? WNOHANG : 0);
        if (waitid(P_ALL, 0, &info, flags) < 0 && errno != EINTR)
            return TRACER_DONE;
        int64_t now_ns = needs_stop ? clock_ns(CLOCK_MONOTONIC) : 0;
        asked_ns = tracer->should_stop ? asked_ns ?: now_ns : 0;
        if (asked_ns && now_ns - asked_ns > LAST_PATIENCE_NS)
            return TRACER_DONE;
        if (info.si_pid) {
            state = handle_event(tracer, &info);
        } else if (needs_stop) {
            if (!tracer->interrupted && (!asked_ns || now_ns - asked_ns > TICK_PATIENCE_NS))
                interrupt_one(tracer);
            usleep(tracer->interrupted ? 100 : 2000);
        }
    }
    return state;
}

void *stops_serve(void *data)
{
    struct tracer *tracer = data;
    tracer->stack = xmalloc(COPY_BYTES);
    int failure = tracer->seize_error = seize_threads(tracer);
    sem_post(&tracer->has_seized);
    enum tracer_state state = failure ? TRACER_DONE : follow(tracer);
    htab_traverse_noresize(tracer->threads, release_thread, tracer);
    htab_empty(tracer->threads);
    free(tracer->stack);
    tracer->unarmed.count = tracer->interrupted = 0;
    tracer->is_prepared = false;
    if (state == TRACER_SAW_EXEC) /* which has deleted them */
        tracer->spent_timers.count = 0;
    pthread_mutex_lock(&tracer->lock);
    tracer->state = state;
    pthread_mutex_unlock(&tracer->lock);
    return NULL;
}
