/* The part of signal/runtime.h that is not for signal context. */
#include "host/signal/runtime.h"

#include "host/process/signals.h"
#include "host/sampling/wall.h"
#include "host/signal/host_signal.h"

#include <sys/mman.h>

void *runtime_map_table(size_t size)
{
    long table = kernel_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return table < 0 ? NULL : (void *)table;
}

void runtime_activate(const struct runtime *runtime)
{
    if (host_signals.tick)
        signals_guard_faults();
    else /* takes effect when a recording claims the signals */
        host_signals.guards_faults = true;
    active_runtime = runtime;
    wall_start();
}
