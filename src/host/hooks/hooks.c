#include "host/hooks/hooks.h"

#include "host/hooks/allocator.h"
#include "host/hooks/clocks.h"
#include "host/hooks/heap.h"
#include "host/hooks/locks.h"
#include "host/hooks/resident.h"
#include "host/hooks/shutdown.h"
#include "host/hooks/turns.h"
#include "host/signal/runtime.h"

void hooks_reset(void)
{
    live_blocks_reset();
    shutdown_reset();
    turns_reset();
    heap_sampler.until_stop = 0;
}

void hooks_meet_module(const void *address)
{
    clocks_hook(address);
    if (channel.samples_heap)
        allocator_hook(address);
}

void hooks_open(void)
{
    resident_measure(MEASURE_FROM_NOW_ON);
}

void hooks_exit(void)
{
    if (shutdown_is_outlived(0))
        live_blocks_release_held();
    resident_measure(MEASURE_EXIT | (shutdown_holds_heap() ? 0 : MEASURE_NOW));
}

void hooks_start(void)
{
    if (channel.stall_above_ns)
        turns_hook();
    hooks_meet_module(NULL);
    if (!channel.samples_heap && !channel.times_locks)
        return;
    if (channel.times_locks)
        locks_hook();
    for (int i = 0; i < MAX_RUNTIMES && active_runtimes[i]; i++)
        if (active_runtimes[i]->hook_events)
            active_runtimes[i]->hook_events();
}
