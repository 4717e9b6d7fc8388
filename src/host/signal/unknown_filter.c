#include "host/signal/unknown_filter.h"

#include "host/signal/channel.h"
#include "host/signal/kernel.h"

#include <sys/prctl.h>

void unknown_filter_check_count(uint32_t count)
{
    if (count > kernel_access.filter_count &&
        !atomic_exchange(&kernel_access.has_unknown_filter, true))
        channel_note(
            "A process installed a seccomp filter that wick could not read. From then on "
            "its samples were not fitted to its clocks, and its new threads got no timer.");
}

void unknown_filter_check_first(void)
{
    if (!kernel_access.filter_count)
        unknown_filter_check_count(kernel_call(SYS_prctl, PR_GET_SECCOMP) > 0);
}
