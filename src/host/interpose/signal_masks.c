/* Lets the host block every signal, while the kernel goes on delivering ticks. */
#include "host/interpose/signal_masks.h"

#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/signal/host_signal.h"

uint64_t mask_change_begin(int *how, uint64_t named)
{
    thread_masks.in_masked_wait = false; /* in case a handler jumped out of one */
    if (!mask_shows_interest(named) || (unsigned)*how > SIG_SETMASK)
        return *how == SIG_UNBLOCK ? named : mask_for_kernel(named);
    signals_yield();
    uint64_t mask = mask_for_host(kernel_change_mask(SIG_BLOCK, 0));
    mask = *how == SIG_BLOCK ? mask | named : *how == SIG_UNBLOCK ? mask & ~named : named;
    *how = SIG_SETMASK;
    return mask_for_kernel(mask);
}

void signal_use_begin(void)
{
    signals_yield();
    if (host_signals.borrowed && host_signals.tick == SPARE_SIGNAL)
        kernel_change_mask(SIG_SETMASK, mask_renewed(kernel_change_mask(SIG_BLOCK, 0)));
}

static int change_mask(__typeof__(&sigprocmask) real, int how, const sigset_t *set, sigset_t *old)
{
    if (!host_signals.borrowed || (set && !can_read_set(set)))
        return real(how, set, old);
    sigset_t adjusted;
    if (set)
        adjusted = set_of_word(mask_change_begin(&how, first_word(set)));
    int result = real(how, set ? &adjusted : NULL, old);
    if (result == 0 && old)
        *(unsigned long *)old = mask_for_host(first_word(old));
    return result;
}

int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(NEXT(pthread_sigmask), how, set, old);
}

int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(NEXT(sigprocmask), how, set, old);
}

void collect_held_tick(void)
{
    if (host_signals.borrowed && host_signals.tick == host_signals.borrowed)
        signals_conceal_mask(false);
}

int sigpending(sigset_t *set)
{
    collect_held_tick();
    return NEXT(sigpending)(set);
}

void signalfd_begin(uint64_t watched)
{
    int borrowed = host_signals.borrowed;
    if (borrowed && watched & signal_bit(borrowed))
        signal_use_begin();
}

int signalfd(int fd, const sigset_t *mask, int flags)
{
    if (can_read_set(mask))
        signalfd_begin(first_word(mask));
    return NEXT(signalfd)(fd, mask, flags);
}
