#include "ptrace/visit.h"

#include "common/macros.h"
#include "ptrace/borrow.h"
#include "ptrace/exec_rights.h"
#include "util/proc.h"

#include <errno.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t visit_lock = PTHREAD_MUTEX_INITIALIZER;

static void leave(const struct visit *visit)
{
    pthread_mutex_unlock(&visit_lock);
    pthread_sigmask(SIG_SETMASK, &visit->own_mask, NULL);
}

/* A thread that has been killed holds up its process's exit or exec until its tracer reaps it. */
static void let_go(struct visit *visit, int signal)
{
    const struct tracee *tracee = &visit->tracee;
    wakeup_outrun_ticks(tracee, &visit->sleep);
    if (ptrace(PTRACE_DETACH, tracee->tid, 0, (long)signal) < 0 && tracee->tid != tracee->pid)
        waitpid(tracee->tid, NULL, __WALL);
}

/* An exec may overtake the request to stop. It gives the thread its process's id, and wakes nobody
 * who waits for the old one. So any thread is awaited as a main thread is, by polling. */
static int await_first_stop(struct tracee *tracee)
{
    int status = tracee_await_stop(&(struct tracee){.pid = tracee->tid, .tid = tracee->tid});
    if (status != TRACEE_GONE ||
        proc_status_number(tracee->pid, "TracerPid", 0, 0) != syscall(SYS_gettid))
        return status;
    tracee->tid = tracee->pid;
    return tracee_await_stop(tracee);
}

static enum visit_result stop_thread(struct visit *visit, struct error *error)
{
    struct tracee *tracee = &visit->tracee;
    if (!tracee_seize(tracee, PTRACE_O_TRACEEXEC))
        return tracee_explain_refusal(tracee, errno, error) ? VISIT_REFUSED : VISIT_LATER;
    ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
    int status = await_first_stop(tracee);
    if (status >> 8 == PTRACE_EVENT_EXEC) {
        exec_restore_rights(tracee->pid);
        ptrace(PTRACE_DETACH, tracee->pid, 0, 0);
        fail(error, "it has started another program");
        return VISIT_REFUSED;
    }
    if (status != TRACEE_GONE && status >= NSIG && !status_stops_job(status)) {
        wakeup_resume(tracee, &visit->sleep, visit->cause);
        status = tracee_await_stop(tracee);
        if (!status_stops_job(status) && cpu_get(tracee->tid, &visit->state)) {
            wakeup_see_through(tracee, &visit->state);
            return VISIT_BEGUN;
        }
    }
    bool is_signal = status > 0 && status < NSIG;
    let_go(visit, is_signal ? wakeup_answer_signal(tracee, &visit->sleep, status) : 0);
    fail(error, status == TRACEE_GONE ? "it is ending" : "it is stopped, or is taking a signal");
    return VISIT_LATER;
}

void visit_explain_harm(const struct tracee *tracee, struct error *error)
{
    char state[32] = "";
    proc_status_field(tracee->tid, "State", state, sizeof state);
    /* A look shows nothing of a thread that another traces, or that wick may not trace. */
    if (state[0] == 't' || !proc_read_memory(tracee->tid, tracee->vdso_end - 1, &(char){0}, 1))
        tracee_explain_refusal(tracee, EPERM, error);
    else
        fail(error, state[0] == 'T'   ? "it is stopped"
                    : state[0] == 'D' ? "it waits in the kernel, and cannot be interrupted"
                                      : "it waits in a system call that a stop would disturb");
}

enum visit_result visit_begin(struct visit *visit, enum stop_cost limit, struct error *error)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &visit->own_mask);
    pthread_mutex_lock(&visit_lock);
    enum visit_result result = VISIT_LATER;
    visit->sleep = (struct thread_sleep){0};
    sleep_look(&visit->tracee, &visit->sleep);
    if (visit->sleep.cost <= limit)
        result = stop_thread(visit, error);
    else
        visit_explain_harm(&visit->tracee, error);
    if (result != VISIT_BEGUN)
        leave(visit);
    return result;
}

/* These calls end with EINTR after any handler, or their callers expect that they may. */
static bool is_ended_by_any_handler(long number)
{
    static const long calls[] = {SYS_futex,        SYS_nanosleep,     SYS_clock_nanosleep,
                                 SYS_ppoll,        SYS_pselect6,      SYS_epoll_pwait,
                                 SYS_epoll_pwait2, SYS_rt_sigsuspend, SYS_rt_sigtimedwait};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i] == number)
            return true;
    return false;
}

static bool restarts_calls(const struct tracee *tracee, int signal)
{
    enum { FLAGS = 1 };
    struct borrowed_thread thread;
    uint64_t action[4] = {0};
    struct system_call get = {SYS_rt_sigaction,
                              .arguments = {signal, 0, BORROWED_BYTES, sizeof(uint64_t)}};
    if (!borrow_begin(&thread, tracee, 0))
        return true;
    borrow_system_call(&thread, get, action, sizeof action);
    borrow_end(&thread);
    return action[FLAGS] & SA_RESTART;
}

/* Where the kernel rewinds a call early, it would run the handler and then make the call again. */
static void end_rewound_call(const struct visit *visit, int signal)
{
    const struct thread_sleep *sleep = &visit->sleep;
    cpu_state state;
    if (!cpu_get(visit->tracee.tid, &state) || cpu_pc(&state) + SYSCALL_CODE_BYTES != sleep->pc ||
        (!is_ended_by_any_handler(sleep->call.number) && restarts_calls(&visit->tracee, signal)))
        return;
    cpu_jump(&state, sleep->pc, cpu_sp(&state));
    cpu_set_result(&state, -EINTR);
    cpu_set(visit->tracee.tid, &state);
}

void visit_end(struct visit *visit)
{
    const struct tracee *tracee = &visit->tracee;
    struct signal_sets signals = thread_signals(tracee->tid);
    /* A step's timeout was worked out as the visit began. */
    if (visit->cause == WOKEN_FOR_FUNCTIONS)
        wakeup_resume(tracee, &(struct thread_sleep){0}, WOKEN_BY_TRACING);
    uint64_t handled = signals.pending & signals.caught & ~TICK_SIGNALS;
    if (!cpu_keeps_arguments && handled) {
        wakeup_yield(tracee);
        end_rewound_call(visit, __builtin_ctzll(handled) + 1);
    }
    let_go(visit, 0);
    leave(visit);
}

void visits_close(void)
{
    enum { PATIENCE_S = 10 };
    pthread_mutex_timedlock(&visit_lock, &(struct timespec){time(NULL) + PATIENCE_S, 0});
}
