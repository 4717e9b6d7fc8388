#include "host/session/filter_check.h"

#include "common/macros.h"
#include "host/signal/kernel.h"
#include "host/signal/unknown_filter.h"
#include "wire/host_calls.h"

#include <fcntl.h>
#include <limits.h>

void check_for_unknown_filter(void)
{
    if (!kernel_access.filter_count)
        unknown_filter_check_first();
    else if (!kernel_access.has_unknown_filter &&
             kernel_allows(SYS_openat, (const long[6]){AT_FDCWD, 1, O_RDONLY | O_CLOEXEC}) &&
             kernel_allows(SYS_read, (const long[6]){INT_MAX}) &&
             kernel_allows(SYS_close, (const long[6]){INT_MAX}))
        unknown_filter_check_count(MAX(own_status_read().seccomp_filters, 0));
}
