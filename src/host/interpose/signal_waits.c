/* Calls that wait for signals, or swap the mask while they sleep, and with them all of epoll's. */
#include "host/hooks/turns.h"
#include "host/interpose/signal_masks.h"
#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/signal/host_signal.h"

#include <errno.h>

static void yield_if_named(const sigset_t *set)
{
    if (mask_shows_interest(first_word(set)))
        signal_use_begin();
}

static bool awaits_ticks(const sigset_t *set)
{
    if (!can_read_set(set))
        return false;
    yield_if_named(set);
    int tick = host_signals.tick;
    return tick && first_word(set) & signal_bit(tick);
}

static int wait_past_ticks(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    siginfo_t found;
    int number;
    do /* Ticks stop while the thread sleeps, so a repeat comes at once and the timeout holds. */
        number = NEXT(sigtimedwait)(set, &found, timeout);
    while (number == host_signals.tick && tick_signal_owner(&found) != SIGNAL_OF_HOST);
    return number > 0 && give_to_caller(info, &found, sizeof found) < 0 ? -1 : number;
}

int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    return awaits_ticks(set) ? wait_past_ticks(set, info, timeout)
                             : NEXT(sigtimedwait)(set, info, timeout);
}

int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    return awaits_ticks(set) ? wait_past_ticks(set, info, NULL) : NEXT(sigwaitinfo)(set, info);
}

int sigwait(const sigset_t *set, int *number)
{
    if (!awaits_ticks(set))
        return NEXT(sigwait)(set, number);
    int found, saved_errno = errno;
    while ((found = wait_past_ticks(set, NULL, NULL)) < 0 && errno == EINTR)
        continue;
    int error = found < 0 ? errno : 0;
    if (!error)
        *number = found;
    errno = saved_errno;
    return error;
}

/* A handler that passes through ours must start from the wait's mask, which its context lacks. */
static const sigset_t *begin_masked_wait(const sigset_t *mask, sigset_t *adjusted)
{
    thread_masks.in_masked_wait = false;
    if (!can_read_set(mask))
        return mask;
    collect_held_tick();
    yield_if_named(mask);
    thread_masks.wait_mask = first_word(mask);
    thread_masks.in_masked_wait = true;
    thread_masks.tick_met_eintr = false;
    if (!mask_shows_interest(thread_masks.wait_mask))
        return mask;
    *adjusted = set_of_word(mask_for_kernel(thread_masks.wait_mask));
    return adjusted;
}

/* A tick may be delivered before the signal that ended the wait. The tick's return puts the
 * thread's own mask back, which would leave that signal pending and its handler not run. An
 * empty ppoll delivers it as the wait would have. Merely opening the mask would run the handlers of
 * all pending signals, even of those that the first handler blocks. */
static void end_masked_wait(const sigset_t *mask, int result)
{
    bool may_be_pending = thread_masks.in_masked_wait && thread_masks.tick_met_eintr;
    if (may_be_pending && result < 0 && errno == EINTR) {
        kernel_call(SYS_ppoll, 0, 0, &(struct timespec){0}, mask, sizeof(uint64_t));
        errno = EINTR;
    }
    thread_masks.in_masked_wait = false;
}

#define MASKED_WAIT(name, ...)                     \
    ({                                             \
        sigset_t adjusted;                         \
        mask = begin_masked_wait(mask, &adjusted); \
        int result = NEXT(name)(__VA_ARGS__);      \
        end_masked_wait(mask, result);             \
        result;                                    \
    })

int sigsuspend(const sigset_t *mask)
{
    return MASKED_WAIT(sigsuspend, mask);
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
    return MASKED_WAIT(ppoll, fds, count, timeout, mask);
}

int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t size)
{
    return MASKED_WAIT(__ppoll_chk, fds, count, timeout, mask, size);
}

int pselect(int count, fd_set *reads, fd_set *writes, fd_set *exceptions,
            const struct timespec *timeout, const sigset_t *mask)
{
    return MASKED_WAIT(pselect, count, reads, writes, exceptions, timeout, mask);
}

int epoll_wait(int fd, struct epoll_event *events, int count, int timeout)
{
    return TIMED_POLL(fd, events, count, timeout != 0,
                      NEXT(epoll_wait)(fd, events, count, timeout));
}

int epoll_pwait(int fd, struct epoll_event *events, int count, int timeout, const sigset_t *mask)
{
    return TIMED_POLL(fd, events, count, timeout != 0,
                      MASKED_WAIT(epoll_pwait, fd, events, count, timeout, mask));
}

int epoll_pwait2(int fd, struct epoll_event *events, int count, const struct timespec *timeout,
                 const sigset_t *mask)
{
    /* Only the kernel may read the timeout, which could be a bad pointer. */
    return TIMED_POLL(fd, events, count, true,
                      MASKED_WAIT(epoll_pwait2, fd, events, count, timeout, mask));
}
