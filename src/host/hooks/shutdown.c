#include "host/hooks/shutdown.h"

#include "common/macros.h"
#include "host/hooks/resident.h"
#include "host/signal/kernel.h"

/* A launcher that only tidies up after its runtime takes less than either. */
#define GOES_ON_AFTER_NS (250 * NS_PER_MS)
enum { GOES_ON_AFTER_BYTES = 4 << 20 };

bool (*runtime_is_shutting_down)(void);

static _Atomic bool holds_heap;
static _Atomic int64_t ended_ns; /* or 0 */
static _Atomic uint64_t bytes_since_end;

bool shutdown_is_under_way(void)
{
    if (!runtime_is_shutting_down || !runtime_is_shutting_down())
        return false;
    if (!holds_heap && !atomic_exchange(&holds_heap, true))
        resident_measure(MEASURE_NOW);
    return true;
}

bool shutdown_holds_heap(void)
{
    return holds_heap;
}

void shutdown_end(void)
{
    bytes_since_end = 0;
    ended_ns = quick_monotonic_ns();
}

bool shutdown_is_outlived(uint64_t allocated_bytes)
{
    int64_t since_ns = ended_ns;
    if (!since_ns)
        return false;
    uint64_t bytes = atomic_fetch_add(&bytes_since_end, allocated_bytes) + allocated_bytes;
    if ((bytes < GOES_ON_AFTER_BYTES && quick_monotonic_ns() - since_ns < GOES_ON_AFTER_NS) ||
        !atomic_exchange(&ended_ns, 0))
        return false;
    holds_heap = false;
    resident_measure(MEASURE_FROM_NOW_ON);
    return true;
}

void shutdown_reset(void)
{
    holds_heap = false;
    ended_ns = 0;
}
