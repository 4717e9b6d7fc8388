/* Hides the borrowed signal behind the witnesses; see host_signal.h. */
#include "host/signal/host_signal.h"

#define WITNESSES (signal_bit(FIRST_WITNESS) | signal_bit(SECOND_WITNESS))

SIGNAL_SAFE_TLS struct thread_masks thread_masks;

static uint64_t borrowed_bit(void)
{
    int borrowed = host_signals.borrowed;
    return borrowed ? signal_bit(borrowed) : 0;
}

bool mask_shows_interest(uint64_t mask)
{
    uint64_t borrowed = borrowed_bit(), named = mask & (borrowed | WITNESSES);
    return borrowed && named && named != (borrowed | WITNESSES);
}

uint64_t mask_for_kernel(uint64_t host_mask)
{
    uint64_t borrowed = borrowed_bit();
    if (borrowed && (host_mask & WITNESSES) == WITNESSES) {
        /* Before the test, so that ticks_step_aside in another thread cannot miss this mask. */
        if (!host_signals.has_hidden)
            host_signals.has_hidden = true;
        if (!(host_mask & borrowed)) { /* which must not read as hidden, so a witness gives way */
            host_signals.has_dropped_witness = true;
            host_mask &= ~signal_bit(FIRST_WITNESS);
        } else if (host_signals.tick != SPARE_SIGNAL) {
            return host_mask & ~borrowed;
        }
    }
    return host_signals.tick == SPARE_SIGNAL ? host_mask & ~signal_bit(SPARE_SIGNAL) : host_mask;
}

uint64_t mask_for_host(uint64_t kernel_mask)
{
    uint64_t borrowed = borrowed_bit();
    if (!borrowed || !(kernel_mask & signal_bit(SECOND_WITNESS)))
        return kernel_mask;
    if (kernel_mask & signal_bit(FIRST_WITNESS))
        return kernel_mask | borrowed;
    return host_signals.has_dropped_witness ? kernel_mask | signal_bit(FIRST_WITNESS) : kernel_mask;
}

void mask_expose(void)
{
    if (!host_signals.borrowed)
        return;
    action_expose_ignored();
    if (!host_signals.has_hidden)
        return;
    uint64_t mask = kernel_change_mask(SIG_BLOCK, 0), shown = mask_for_host(mask);
    if (shown != mask)
        kernel_change_mask(SIG_BLOCK, shown & ~mask);
}

uint64_t mask_renewed(uint64_t kernel_mask)
{
    return mask_for_kernel(mask_for_host(kernel_mask));
}
