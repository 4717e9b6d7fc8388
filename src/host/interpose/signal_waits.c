/* Calls that wait for signals never return a tick, and do see the host's own pending signal. */
#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"

#include <errno.h>

static int wait_for_signal(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    int tick = host_signals.tick;
    if (!tick || !sigismember(set, tick))
        return NEXT(sigtimedwait)(set, info, timeout);

    /* From here to the system call, no handler may take a signal that should end the wait. */
    uint64_t bit = signal_bit(tick), mask = kernel_change_mask(SIG_BLOCK, bit);
    thread_view.waiting = true;
    thread_view_set(thread_view.blocked, thread_view.blocked_with);
    siginfo_t found = {0};
    int number;
    do /* Ticks stop while the thread sleeps, so a repeat comes at once and the timeout holds. */
        number = pending_take_any(&found) ? tick : NEXT(sigtimedwait)(set, &found, timeout);
    while (number == tick && tick_signal_owner(&found) != SIGNAL_OF_HOST);
    thread_view.waiting = false;
    thread_view_set(thread_view.blocked, thread_view.blocked_with);
    if (!(mask & bit) || thread_view.held) {
        signals_release_hold();
        kernel_change_mask(SIG_UNBLOCK, bit);
    }
    if (number > 0 && info) {
        *info = found;
        if (info->si_code == SI_TKILL) /* as glibc does */
            info->si_code = SI_USER;
    }
    return number;
}

int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    return wait_for_signal(set, info, timeout);
}

int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    return wait_for_signal(set, info, NULL);
}

int sigwait(const sigset_t *set, int *number)
{
    int found, saved_errno = errno;
    while ((found = wait_for_signal(set, NULL, NULL)) < 0 && errno == EINTR)
        continue;
    int error = found < 0 ? errno : 0;
    if (!error)
        *number = found;
    errno = saved_errno;
    return error;
}

/* For calls that swap the mask while they sleep. If the host blocks the tick signal around such a
 * call, one of its own must end the call, even if it comes just before. So the handler leaves a
 * nudge pending in the kernel, and the host's handler runs when the call is over. */
static bool begin_masked_wait(const sigset_t *mask)
{
    int tick = host_signals.tick;
    if (!tick || !mask)
        return false;
    thread_view.wait_mask = first_word(mask);
    thread_view.in_masked_wait = true;
    if (!thread_view.blocked || sigismember(mask, tick) ||
        !is_function(host_action_get(tick).handler) ||
        !host_blocks_tick(kernel_change_mask(SIG_BLOCK, 0)))
        return false;
    thread_view.waiting = true;
    thread_view_set(true, thread_view.blocked_with);
    if (pending_any())
        nudge(0);
    return true;
}

static void end_masked_wait(bool awaited_tick_signal, bool interrupted)
{
    thread_view.in_masked_wait = false;
    if (!awaited_tick_signal)
        return;
    int saved_errno = errno;
    uint64_t blocked_with = thread_view.blocked_with, bit = signal_bit(host_signals.tick);
    thread_view.waiting = false;
    if (interrupted && pending_any()) {
        uint64_t mask = kernel_change_mask(SIG_BLOCK, bit);
        thread_view_set(false, 0);
        nudge(0);
        kernel_change_mask(SIG_SETMASK, thread_view.wait_mask);
        kernel_change_mask(SIG_SETMASK, mask);
    }
    thread_view_set(true, blocked_with);
    kernel_change_mask(SIG_UNBLOCK, bit);
    errno = saved_errno;
}

#define MASKED_WAIT(name, ...)                             \
    bool awaits = begin_masked_wait(mask);                 \
    int result = NEXT(name)(__VA_ARGS__);                  \
    end_masked_wait(awaits, result < 0 && errno == EINTR); \
    return result

int sigsuspend(const sigset_t *mask)
{
    MASKED_WAIT(sigsuspend, mask);
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
    MASKED_WAIT(ppoll, fds, count, timeout, mask);
}

int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t size)
{
    MASKED_WAIT(__ppoll_chk, fds, count, timeout, mask, size);
}

int pselect(int count, fd_set *reads, fd_set *writes, fd_set *exceptions,
            const struct timespec *timeout, const sigset_t *mask)
{
    MASKED_WAIT(pselect, count, reads, writes, exceptions, timeout, mask);
}

int epoll_pwait(int fd, struct epoll_event *events, int count, int timeout, const sigset_t *mask)
{
    MASKED_WAIT(epoll_pwait, fd, events, count, timeout, mask);
}

int epoll_pwait2(int fd, struct epoll_event *events, int count, const struct timespec *timeout,
                 const sigset_t *mask)
{
    MASKED_WAIT(epoll_pwait2, fd, events, count, timeout, mask);
}
