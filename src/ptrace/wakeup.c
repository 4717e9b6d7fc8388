#include "ptrace/wakeup.h"

#include "common/macros.h"
#include "ptrace/filters.h"
#include "ptrace/plan.h"

#include <errno.h>
#include <linux/net.h>
#include <string.h>
#include <sys/ptrace.h>

/* A call of the program's own, as a stop has left it. */
struct ended_call {
    cpu_state state; /* with the thread just after the call's instruction */
    struct system_call call;
    long result;
    int64_t deadline_ns;
    bool was_detour, has_moved;
};

static bool is_interruption(long result)
{
    return result == -EINTR || (-result >= RESTART_FIRST && -result <= RESTART_BY_BLOCK);
}

/* If the thread is in a step that was cut short, turns that back into the program's call, with all
 * that the steps have moved. Returns whether the thread is on a detour. */
static bool fold_detour(const struct tracee *tracee, struct ended_call *ended)
{
    struct detour_step step;
    struct detour_frame frame;
    cpu_state *state = &ended->state;
    if (!detour_find(tracee, cpu_pc(state), cpu_sp(state), &step, &frame))
        return false;
    const struct detour_code *code = cpu_detour_code(tracee->is_32_bit);
    bool is_made = cpu_pc(state) == tracee->vdso_end - code->size + code->step_return;
    long result = is_made ? cpu_result(state) : -EINTR;
    long moved = result > 0 && step.counted_bits ? result : 0;
    ended->was_detour = moved || is_interruption(result);
    if (ended->was_detour) {
        ended->call = cpu_restore(state, frame.saved, detour_own_sp(step.frame));
        ended->result = (long)frame.total + moved ?: frame.interruption;
        ended->deadline_ns = frame.deadline_ns;
        ended->has_moved = moved;
    }
    return true;
}

/* Whether a call may have been cut short. This is quick for a thread that was in none. */
static bool may_be_cut_short(const cpu_state *state)
{
    return cpu_result(state) > 0 || is_interruption(cpu_result(state)) || !cpu_keeps_arguments;
}

/* On some CPUs, the kernel has already rewound a call that it will restart. */
static bool is_rewound(const cpu_state *state, const struct thread_sleep *sleep)
{
    return !cpu_keeps_arguments && sleep && cpu_pc(state) + SYSCALL_CODE_BYTES == sleep->pc &&
           cpu_sp(state) == sleep->sp;
}

static void read_own_call(const struct tracee *tracee, const struct thread_sleep *sleep,
                          struct ended_call *ended)
{
    if (is_rewound(&ended->state, sleep)) {
        cpu_jump(&ended->state, sleep->pc, sleep->sp);
        ended->call = sleep->call;
        ended->result = -RESTART_BY_BLOCK;
    } else {
        ended->call = cpu_ended_call(tracee->tid, &ended->state, sleep ? &sleep->call : NULL);
        ended->result = cpu_result(&ended->state);
    }
}

static bool is_same_call(const struct thread_sleep *sleep, const struct ended_call *ended)
{
    return sleep->call.number == ended->call.number && sleep->sp == cpu_sp(&ended->state) &&
           memcmp(sleep->call.arguments, ended->call.arguments, sizeof sleep->call.arguments) == 0;
}

/* 32-bit glibc reaches sockets through one call, whose arguments are in memory. */
static struct system_call unpack_socketcall(const struct tracee *tracee, struct system_call packed)
{
    static const struct {
        short number, argument_count;
    } calls[] = {
        [SYS_CONNECT] = {SYS_connect, 3}, [SYS_ACCEPT] = {SYS_accept4, 3},
        [SYS_SEND] = {SYS_sendto, 4},     [SYS_RECV] = {SYS_recvfrom, 4},
        [SYS_SENDTO] = {SYS_sendto, 6},   [SYS_RECVFROM] = {SYS_recvfrom, 6},
        [SYS_SENDMSG] = {SYS_sendmsg, 3}, [SYS_RECVMSG] = {SYS_recvmsg, 3},
        [SYS_ACCEPT4] = {SYS_accept4, 4},
    };
    uint64_t kind = packed.arguments[0];
    if (packed.number != SOCKETCALL || kind > SYS_ACCEPT4 || !calls[kind].number)
        return packed;
    struct system_call call = {.number = calls[kind].number};
    for (int i = 0; i < calls[kind].argument_count; i++)
        call.arguments[i] = tracee_word(tracee, packed.arguments[1], i);
    return call;
}

static bool needs_resuming(const struct ended_call *ended, enum wakeup_cause cause)
{
    long number = ended->call.number;
    /* A close has released its descriptor even if it was interrupted. */
    if (number == NO_CALL || number == SYS_close || number == SYS_restart_syscall ||
        (number == OTHER_CALL && !cpu_keeps_arguments))
        return false;
    /* The kernel's record of a timed sleep does not outlast a function, or a change of the
     * registers on a CPU where it rewinds calls early. */
    if (ended->result == -RESTART_BY_BLOCK)
        return (cause == WOKEN_FOR_FUNCTIONS && !cpu_is_32_bit(&ended->state)) ||
               (cause == WOKEN_FOR_SYSTEM_CALLS && !cpu_keeps_arguments);
    return ended->result > 0 || is_interruption(ended->result);
}

/* The kernel resumes a timed sleep by restart_syscall. A filter may kill for that, and it fails if
 * a tick's handler runs just before. Go tries a failed sleep again, and may have no room for steps.
 */
static bool may_restart_by_block(const struct tracee *tracee)
{
    uint64_t ticks = SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SIGVTALRM);
    return filters_allow_detours(tracee->tid) &&
           (!(thread_signals(tracee->tid).caught & ticks) || tracee_is_like_go(tracee));
}

void wakeup_resume(const struct tracee *tracee, const struct thread_sleep *sleep,
                   enum wakeup_cause cause)
{
    struct ended_call ended = {.call.number = NO_CALL};
    if (!cpu_get(tracee->tid, &ended.state))
        return;
    bool is_on_detour = fold_detour(tracee, &ended);
    if (!is_on_detour && !may_be_cut_short(&ended.state))
        return;
    sleep = sleep_was_ended_by_stop(tracee, sleep) ? sleep : NULL;
    if (!is_on_detour)
        read_own_call(tracee, sleep, &ended);
    if (sleep && !is_same_call(sleep, &ended))
        sleep = NULL;
    if (ended.result == -RESTART_BY_BLOCK && !may_restart_by_block(tracee))
        cause = WOKEN_FOR_FUNCTIONS;
    if (!needs_resuming(&ended, cause))
        return;

    /* The plain remedy comes first. It stands if the call needs no steps, or cannot have them. */
    bool is_unrestarted = ended.result == -EINTR || ended.result == -RESTART_BY_BLOCK;
    cpu_state back = ended.state;
    cpu_reload_call(&back, &ended.call);
    cpu_state plain = back;
    if (is_unrestarted)
        cpu_make_restartable(&plain);
    else
        cpu_set_result(&plain, ended.result);
    if (is_unrestarted || ended.was_detour)
        cpu_set(tracee->tid, &plain);

    struct plan plan = {.call = unpack_socketcall(tracee, ended.call),
                        .result = ended.result,
                        .has_moved = ended.has_moved,
                        .sleep = sleep};
    detour_begin(&plan.detour, tracee, &back);
    plan.detour.frame.total = MAX(ended.result, 0);
    plan.detour.frame.interruption = is_unrestarted ? -EINTR : ended.result;
    plan.detour.frame.deadline_ns = ended.deadline_ns;
    plan_timeout(&plan);
    plan_transfer(&plan);
    /* On arm64, Go's signal handler dies of finding a thread in the vDSO that Go did not send. */
    if (plan.step_count && (cpu_keeps_arguments || !plan.detour.stack_limit))
        plan_commit(&plan, &back);
}

void wakeup_yield(const struct tracee *tracee)
{
    struct ended_call ended = {0};
    if (!cpu_get(tracee->tid, &ended.state) || !fold_detour(tracee, &ended) || !ended.was_detour)
        return;
    cpu_set_result(&ended.state, ended.result);
    cpu_set(tracee->tid, &ended.state);
}

/* The signal of a CPU timer or a perf event, whether wick's or the program's own. It comes only as
 * a call returns, so alone it ends none. But a call that wick wakes returns early, and meets it. */
static bool is_tick(const siginfo_t *info)
{
    int signal = info->si_signo, code = info->si_code;
    if (signal == SIGPROF || signal == SIGVTALRM)
        return code == SI_KERNEL || (code == SI_TIMER && signal == SIGPROF);
    return SIGNAL_BIT(signal) & TICK_SIGNALS &&
           (code == SI_TIMER || (code >= POLL_IN && code <= POLL_HUP));
}

static bool is_stopped_at_tick(const struct tracee *tracee)
{
    siginfo_t info;
    return ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &info) == 0 && is_tick(&info);
}

static uint64_t waiting_ticks(const struct tracee *tracee)
{
    uint64_t ticks = 0;
    for (int is_shared = 0; is_shared < 2; is_shared++) {
        siginfo_t queue[32];
        struct __ptrace_peeksiginfo_args part = {0, is_shared ? PTRACE_PEEKSIGINFO_SHARED : 0,
                                                 COUNT_OF(queue)};
        for (long i = ptrace(PTRACE_PEEKSIGINFO, tracee->tid, &part, queue); i-- > 0;)
            ticks |= is_tick(&queue[i]) ? SIGNAL_BIT(queue[i].si_signo) : 0;
    }
    return ticks;
}

bool wakeup_has_waiting_tick(const struct tracee *tracee)
{
    return waiting_ticks(tracee);
}

/* Once the call has been rewound, a handler runs before it and does not fail it. But a handler's
 * return erases the kernel's record of a timed sleep. */
void wakeup_outrun_ticks(const struct tracee *tracee, const struct thread_sleep *sleep)
{
    struct signal_sets signals = thread_signals(tracee->tid);
    uint64_t handled = signals.pending & ~signals.ignored;
    siginfo_t info;
    cpu_state state;
    uint64_t ticks = TICK_SIGNALS | waiting_ticks(tracee);
    if (ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &info) == 0 && info.si_signo != SIGTRAP) {
        handled |= SIGNAL_BIT(info.si_signo) & ~signals.ignored;
        ticks |= is_tick(&info) ? SIGNAL_BIT(info.si_signo) : 0;
    }
    if (!handled || handled & ~ticks)
        return;
    wakeup_resume(tracee, sleep, WOKEN_FOR_FUNCTIONS);
    if (cpu_get(tracee->tid, &state)) {
        cpu_apply_restart(&state);
        cpu_set(tracee->tid, &state);
    }
}

int wakeup_answer_signal(const struct tracee *tracee, const struct thread_sleep *sleep, int signal)
{
    cpu_state state;
    if (!cpu_get(tracee->tid, &state) || !may_be_cut_short(&state))
        return signal;
    struct signal_sets signals = thread_signals(tracee->tid);
    if (signals.ignored & SIGNAL_BIT(signal)) {
        wakeup_resume(tracee, sleep, WOKEN_BY_TRACING);
        return 0;
    }
    if (!(signals.caught & SIGNAL_BIT(signal))) /* after a stop of the job, a sleep goes on */
        return signal;
    if (!is_stopped_at_tick(tracee))
        wakeup_yield(tracee);
    else if (signals.pending & signals.ignored) /* which has woken the call, and waits its turn */
        wakeup_outrun_ticks(tracee, sleep);
    return signal;
}

void wakeup_see_through(const struct tracee *tracee, cpu_state *state)
{
    struct detour_step step;
    struct detour_frame frame;
    if (detour_find(tracee, cpu_pc(state), cpu_sp(state), &step, &frame))
        cpu_restore(state, frame.saved, detour_own_sp(step.frame));
}
