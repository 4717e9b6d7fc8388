#include "host/signal/sleep.h"

#include "context.h"
#include "host/signal/host_signal.h"
#include "host/signal/unwind/memory.h"

#include <errno.h>
#include <linux/futex.h>

enum resumption { NOT_A_SLEEP, CALL_AGAIN, KERNEL_HAS_DEADLINE };

/* The number is read from the code, so only those of known sleeps are believed. */
static enum resumption classify(long number, const ucontext_t *context)
{
    switch (number) {
    case SYS_clock_nanosleep:
        return context_argument(context, 1) & TIMER_ABSTIME ? CALL_AGAIN : KERNEL_HAS_DEADLINE;
    case SYS_futex:
        return context_argument(context, 3) ? KERNEL_HAS_DEADLINE : CALL_AGAIN;
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_nanosleep:
        return KERNEL_HAS_DEADLINE;
#ifdef SYS_poll
    case SYS_select:
    case SYS_pause:
    case SYS_epoll_wait:
#endif
    case SYS_pselect6:
    case SYS_ppoll:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
    case SYS_semtimedop:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_writev:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_recvmmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_connect:
    case SYS_accept:
    case SYS_accept4:
    case SYS_wait4:
    case SYS_waitid:
        return CALL_AGAIN;
    default:
        return NOT_A_SLEEP;
    }
}

long call_before(const ucontext_t *context)
{
    uint8_t code[CALL_SETUP_BYTES];
    bool is_known = memory_copy(kernel_call(SYS_gettid), code, context_pc(context) - sizeof code,
                                sizeof code) == sizeof code;
    return is_known ? ended_call_number(context, code) : -1;
}

static long ended_call(const ucontext_t *context)
{
    return context_result(context) == -EINTR ? call_before(context) : -1;
}

SIGNAL_SAFE_TLS struct sleep_state sleep_state;

bool sleep_has_deadline(const ucontext_t *context)
{
    return classify(ended_call(context), context) == KERNEL_HAS_DEADLINE;
}

bool sleep_is_ended_by_tick(const ucontext_t *context)
{
    long number = ended_call(context);
    uint64_t pending = 0;
    bool ends = number == SYS_nanosleep || number == SYS_clock_nanosleep;
#ifdef SYS_poll
    ends |= (number == SYS_poll && (int)context_argument(context, 2) >= 0) ||
            (number == SYS_epoll_wait && (int)context_argument(context, 3) >= 0) ||
            (number == SYS_ppoll && context_argument(context, 2)) ||
            (number == SYS_pselect6 && context_argument(context, 4));
#endif
    return ends && kernel_call(SYS_rt_sigpending, &pending, sizeof pending) == 0 &&
           !(pending & ~signal_bit(host_signals.tick));
}

bool sleep_resume(ucontext_t *context)
{
    long number = ended_call(context);
    enum resumption resumption = classify(number, context);
    if (resumption == CALL_AGAIN)
        context_repeat_call(context, number);
    return sleep_state.is_resuming = resumption == KERNEL_HAS_DEADLINE;
}

void sleep_finish(int signal, siginfo_t *info, void *context)
{
    long result = kernel_call(SYS_restart_syscall);
    bool lacks_deadline = sleep_state.has_lost_deadline;
    sleep_state = (struct sleep_state){false, false};
    ticks_release();
    if (result == -EINTR && lacks_deadline)
        context_repeat_call(context, ended_call(context));
    else if (result != -EPERM)
        context_set_result(context, result);
}
