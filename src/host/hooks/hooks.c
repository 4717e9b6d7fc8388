#include "host/hooks/hooks.h"

#include "host/hooks/allocator.h"
#include "host/hooks/heap.h"
#include "host/hooks/locks.h"
#include "host/hooks/shutdown.h"
#include "host/signal/runtime.h"

void hooks_reset(void)
{
    live_blocks_reset();
    shutdown_reset();
    heap_sampler.until_stop = 0;
}

void hooks_meet_module(const void *address)
{
    if (channel.samples_heap)
        allocator_hook(address);
}

void hooks_exit(void)
{
    shutdown_check_if_program_goes_on(0);
}

void hooks_start(void)
{
    if (!channel.samples_heap && !channel.times_locks)
        return;
    hooks_meet_module(NULL);
    if (channel.times_locks)
        locks_hook();
    for (int i = 0; i < MAX_RUNTIMES && active_runtimes[i]; i++)
        if (active_runtimes[i]->hook_events)
            active_runtimes[i]->hook_events();
}
