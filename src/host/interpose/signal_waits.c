/* Calls that wait for signals never return a tick, and do see the host's own pending signal. */
#include "host/interpose/next.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"
#include "host/signals.h"

#include <errno.h>

/* What a wait changed, to be undone when it ends. */
struct wait {
    bool changed_view, blocked_in_kernel;
    bool was_blocked;
    uint64_t blocked_with;
};

/* From here to the system call, nothing may take a signal that should end the wait. */
static struct wait begin_wait(bool blocked, bool waiting)
{
    uint64_t bit = signal_bit(host_signals.tick);
    uint64_t before = kernel_change_mask(SIG_BLOCK, bit);
    struct wait wait = {true, !(before & bit) || thread_view.held, thread_view.blocked,
                        thread_view.blocked_with};
    thread_view.waiting = waiting;
    thread_view_set(blocked && wait.was_blocked, wait.blocked_with);
    return wait;
}

static void end_wait(const struct wait *wait)
{
    if (!wait->changed_view)
        return;
    thread_view.waiting = false;
    thread_view_set(wait->was_blocked, wait->blocked_with);
    signals_release_hold();
    if (wait->blocked_in_kernel)
        kernel_change_mask(SIG_UNBLOCK, signal_bit(host_signals.tick));
}

static int wait_for_signal(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    int tick = host_signals.tick;
    if (!tick || !sigismember(set, tick))
        return NEXT(sigtimedwait)(set, info, timeout);

    struct wait wait = begin_wait(true, true);
    siginfo_t found = {0};
    int number;
    do /* Ticks stop while the thread sleeps, so a repeat comes at once and the timeout holds. */
        number = pending_take_any(&found) ? tick : NEXT(sigtimedwait)(set, &found, timeout);
    while (number == tick && tick_signal_owner(&found) != SIGNAL_OF_HOST);
    end_wait(&wait);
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

/* For calls that swap the mask while they sleep. A tick may pend before the swap and then end the
 * call with EINTR, so this is kept to hosts that wait for this very signal, and expect that. */
static struct wait begin_masked_wait(const sigset_t *mask)
{
    int tick = host_signals.tick;
    if (!tick || !mask || !thread_view.blocked || sigismember(mask, tick) ||
        !is_function(host_action_get(tick).handler))
        return (struct wait){0};
    struct wait wait = begin_wait(false, false);
    if (pending_any())
        nudge(0);
    return wait;
}

#define MASKED_WAIT(name, ...)                  \
    struct wait wait = begin_masked_wait(mask); \
    int result = NEXT(name)(__VA_ARGS__);       \
    end_wait(&wait);                            \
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
