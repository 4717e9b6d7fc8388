/* Hides the borrowed signal behind the witness; see host_signal.h. */
#include "host/signal/host_signal.h"

SIGNAL_SAFE_TLS struct thread_masks thread_masks;

static bool holds(uint64_t mask, int signal)
{
    return mask & signal_bit(signal);
}

bool mask_shows_interest(uint64_t mask)
{
    int borrowed = host_signals.borrowed;
    return borrowed && holds(mask, borrowed) != holds(mask, WITNESS_SIGNAL);
}

uint64_t mask_for_kernel(uint64_t host_mask)
{
    int borrowed = host_signals.borrowed;
    if (borrowed && holds(host_mask, borrowed) && holds(host_mask, WITNESS_SIGNAL)) {
        /* Before the test, so that ticks_step_aside in another thread cannot miss this mask. */
        if (!host_signals.has_hidden)
            host_signals.has_hidden = true;
        if (host_signals.tick == borrowed)
            return host_mask & ~signal_bit(borrowed);
    }
    return host_signals.tick == SPARE_SIGNAL ? host_mask & ~signal_bit(SPARE_SIGNAL) : host_mask;
}

uint64_t mask_for_host(uint64_t kernel_mask)
{
    int borrowed = host_signals.borrowed;
    bool hides = borrowed && holds(kernel_mask, WITNESS_SIGNAL) && !thread_masks.witness_is_plain;
    return hides ? kernel_mask | signal_bit(borrowed) : kernel_mask;
}

void mask_note_plain(uint64_t mask)
{
    if (mask_shows_interest(mask) && holds(mask, WITNESS_SIGNAL) &&
        host_signals.tick == SPARE_SIGNAL)
        thread_masks.witness_is_plain = true;
}

void mask_expose(void)
{
    if (!host_signals.borrowed || !host_signals.has_hidden)
        return;
    uint64_t mask = kernel_change_mask(SIG_BLOCK, 0), shown = mask_for_host(mask);
    if (shown != mask)
        kernel_change_mask(SIG_BLOCK, shown & ~mask);
}
