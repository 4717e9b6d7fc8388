/* Lets the host set and read its actions and its alternate stack as if wick were not there. */
#include "context.h"
#include "host/process/caller_memory.h"
#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/signal/host_signal.h"

#include <errno.h>

#ifndef SS_AUTODISARM
#define SS_AUTODISARM (1U << 31)
#endif

#ifdef __GLIBC__
#define ITIMER_TYPE __itimer_which_t
#else
#define ITIMER_TYPE int
#endif

int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!host_signals.tick || number <= 0 || number >= NSIG || number == SPARE_SIGNAL ||
        number == SPARE_SIGNAL - 1)
        return NEXT(sigaction)(number, action, old);
    return signals_change_action(number, action, old);
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags,
                                sighandler_t (*real)(int, sighandler_t))
{
    bool claimed = host_signals.tick && number > 0 && number < NSIG && handler != SIG_ERR;
    if (claimed && (number == host_signals.borrowed || is_guarded_fault(number))) {
        struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
        if (!(flags & SA_NODEFER))
            sigaddset(&action.sa_mask, number);
        return signals_change_action(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
    }
    sighandler_t old = real(number, handler);
    return (void *)old == (void *)signal_entry ? (sighandler_t)host_action_get(number).handler
                                               : old;
}

sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, SA_RESTART, NEXT(signal));
}

sighandler_t bsd_signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, SA_RESTART, NEXT(bsd_signal));
}

/* What signal() becomes in a program compiled as strict ISO C. */
sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, SA_RESETHAND | SA_NODEFER, NEXT(__sysv_signal));
}

static int refuse(int error)
{
    errno = error;
    return -1;
}

/* The kernel keeps our stack, so that no tick lands on the host's, which may be tiny or already
 * freed. The host's handlers are moved there when their signal comes. */
static int change_virtual_stack(stack_t *current, const stack_t *wanted, stack_t *old)
{
    stack_t before = *current;
    bool in_use = (uintptr_t)&before - (uintptr_t)before.ss_sp < before.ss_size;
    before.ss_flags = !before.ss_size ? SS_DISABLE : in_use ? SS_ONSTACK : 0;
    if (wanted) {
        unsigned mode = wanted->ss_flags & ~SS_AUTODISARM;
        if (in_use)
            return refuse(EPERM);
        if (mode != 0 && mode != SS_DISABLE && mode != SS_ONSTACK)
            return refuse(EINVAL);
        if (mode != SS_DISABLE && wanted->ss_size < KERNEL_MINSIGSTKSZ)
            return refuse(ENOMEM);
        /* Only the kernel can rearm such a stack at sigreturn. */
        if (mode != SS_DISABLE && wanted->ss_flags & SS_AUTODISARM &&
            NEXT(sigaltstack)(wanted, NULL) < 0)
            return -1;
        *current = mode == SS_DISABLE ? (stack_t){0} : *wanted;
    }
    return give_to_caller(old, &before, sizeof before);
}

int sigaltstack(const stack_t *wanted, stack_t *old)
{
    struct thread *thread = current_thread;
    if (!thread || !host_signals.tick ||
        (wanted && (in_borrowed_memory() || !caller_can_read(wanted, sizeof *wanted))))
        return NEXT(sigaltstack)(wanted, old);

    stack_t installed, ours = thread_signal_stack(thread);
    if (NEXT(sigaltstack)(NULL, &installed) == 0 && installed.ss_sp == ours.ss_sp)
        return change_virtual_stack(&thread->host_signal_stack, wanted, old);

    bool disables = wanted && wanted->ss_flags & SS_DISABLE;
    if (disables)
        thread->host_signal_stack = (stack_t){0};
    return NEXT(sigaltstack)(disables ? &ours : wanted, old);
}

int setitimer(ITIMER_TYPE which, const struct itimerval *value, struct itimerval *old)
{
    if (which == ITIMER_PROF && host_signals.tick == SIGPROF)
        signals_yield();
    return NEXT(setitimer)(which, value, old);
}
