/* Lets the host block and send the tick signal, while the kernel goes on delivering ticks. */
#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/sampling/engine/thread_timers.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"

#include <errno.h>

/* Returns an error number. */
static int change_mask(int how, const sigset_t *set, sigset_t *old, int tick)
{
    uint64_t bit = signal_bit(tick), named = set ? first_word(set) : 0;
    sigset_t before, adjusted;
    if (set && how == SIG_BLOCK) {
        adjusted = *set;
        sigdelset(&adjusted, tick);
        set = &adjusted;
    }
    int error = NEXT(pthread_sigmask)(how, set, &before);
    if (error)
        return error;

    uint64_t old_mask = first_word(&before);
    bool was_blocked = host_blocks_tick(old_mask);
    if (set) {
        uint64_t shown = was_blocked ? old_mask | bit : old_mask;
        uint64_t wanted = how == SIG_BLOCK     ? shown | named
                          : how == SIG_UNBLOCK ? shown & ~named
                                               : named;
        /* Blocked in earnest, as in its own handler: it stays so until the kernel says. */
        bool kernel_decides = old_mask & wanted & bit && !thread_view.held;
        bool blocks = kernel_decides ? was_blocked : wanted & bit;
        bool in_kernel = wanted & bit && (how == SIG_SETMASK || old_mask & bit);
        if ((blocks || thread_view.blocked) && in_borrowed_memory()) {
            kernel_change_mask(SIG_SETMASK, wanted);
        } else {
            thread_view.in_masked_wait = false; /* in case a handler jumped out of one */
            thread_view_set(blocks, wanted);
            signals_release_hold();
            if (in_kernel && !kernel_decides)
                kernel_change_mask(SIG_UNBLOCK, bit);
            if (!blocks && pending_any())
                nudge(0);
        }
    }
    if (old) {
        if (was_blocked)
            sigaddset(&before, tick);
        /* Callers may pass a set as small as the kernel's. */
        copy_bytes(old, &before, sizeof(uint64_t));
    }
    return 0;
}

int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    int tick = host_signals.tick;
    return tick ? change_mask(how, set, old, tick) : NEXT(pthread_sigmask)(how, set, old);
}

int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    int tick = host_signals.tick;
    if (!tick)
        return NEXT(sigprocmask)(how, set, old);
    int error = change_mask(how, set, old, tick);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

int sigpending(sigset_t *set)
{
    int tick = host_signals.tick, result = NEXT(sigpending)(set);
    if (result == 0 && tick && pending_any())
        sigaddset(set, tick);
    return result;
}

static bool send_to(pthread_t target, int number, const union sigval *value)
{
    if (!number || number != host_signals.tick)
        return false;
    /* Static TLS lies at one distance from every thread's descriptor. */
    uintptr_t distance = (uintptr_t)&current_thread - (uintptr_t)pthread_self();
    const struct thread *thread = *(struct thread **)((uintptr_t)target + distance);
    return thread && signals_send_own(host_signals.pid, thread->tid, number, value);
}

int pthread_kill(pthread_t target, int number)
{
    return send_to(target, number, NULL) ? 0 : NEXT(pthread_kill)(target, number);
}

int pthread_sigqueue(pthread_t target, int number, union sigval value)
{
    return send_to(target, number, &value) ? 0 : NEXT(pthread_sigqueue)(target, number, value);
}

int raise(int number)
{
    return send_to(pthread_self(), number, NULL) ? 0 : NEXT(raise)(number);
}

int tgkill(pid_t pid, pid_t tid, int number)
{
    return (int)syscall(SYS_tgkill, pid, tid, number);
}

int signalfd(int fd, const sigset_t *mask, int flags)
{
    int tick = host_signals.tick;
    if (tick && sigismember(mask, tick) && !host_signals.has_signalfd && !in_borrowed_memory())
        thread_timers_avoid_signalfd(mask);
    return NEXT(signalfd)(fd, mask, flags);
}
