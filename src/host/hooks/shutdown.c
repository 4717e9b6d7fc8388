#include "host/hooks/shutdown.h"

#include "common/macros.h"
#include "host/hooks/live_blocks.h"
#include "host/signal/kernel.h"

/* A launcher that only tidies up after its runtime takes less than either. */
#define GOES_ON_AFTER_NS (250 * NS_PER_MS)
enum { GOES_ON_AFTER_BYTES = 4 << 20 };

bool (*runtime_is_shutting_down)(void);

static _Atomic int64_t ended_ns; /* or 0 */
static _Atomic uint64_t bytes_since_end;

bool shutdown_is_under_way(void)
{
    return runtime_is_shutting_down && runtime_is_shutting_down();
}

void shutdown_end(void)
{
    bytes_since_end = 0;
    ended_ns = quick_monotonic_ns();
}

void shutdown_check_if_program_goes_on(uint64_t allocated_bytes)
{
    int64_t since_ns = ended_ns;
    if (since_ns &&
        (atomic_fetch_add(&bytes_since_end, allocated_bytes) + allocated_bytes >=
             GOES_ON_AFTER_BYTES ||
         quick_monotonic_ns() - since_ns >= GOES_ON_AFTER_NS) &&
        atomic_exchange(&ended_ns, 0))
        live_blocks_release_held();
}

void shutdown_reset(void)
{
    ended_ns = 0;
}
