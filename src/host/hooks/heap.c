#include "host/hooks/heap.h"

#include "host/hooks/rate_limit.h"
#include "host/hooks/shutdown.h"
#include "host/signal/kernel.h"
#include "host/signal/sample.h"

#define MAX_PERIOD_BYTES (UINT64_C(1) << 31)

enum { IDLE_PERIOD_BYTES = 512 << 10 }; /* between looks for a recording */

SIGNAL_SAFE_TLS struct byte_sampler heap_sampler;

static SIGNAL_SAFE_TLS struct {
    uint32_t epoch;
    int64_t spent_until_ns;
} pace;

static _Atomic bool is_left_to_runtime;

void heap_leave_to_runtime(void)
{
    is_left_to_runtime = true;
}

/* The slot of a block that this thread is resizing, plus one; or 0. */
static SIGNAL_SAFE_TLS uint32_t detached;

const void *heap_detach(const void *block)
{
    uint32_t slot = live_blocks_detach(block);
    if (slot == NO_SLOT)
        return NULL;
    heap_settle_detached(NULL, true);
    detached = slot + 1;
    return block;
}

void heap_settle_detached(const void *block, bool is_freed)
{
    uint32_t slot = detached - 1;
    detached = 0;
    if (is_freed)
        live_blocks_release(slot);
    else
        live_blocks_restore(slot, block);
}

void heap_send(struct allocation allocation)
{
    /* Inside a realloc the old block goes first, or the peak would have both. */
    heap_settle_detached(NULL, true);
    if (shutdown_is_outlived(allocation.weight))
        live_blocks_release_held();
    uint64_t size = MAX(allocation.size, 1);
    bool is_tracked = allocation.block && channel.tracks_frees && !channel.guest;
    struct sample_record model = {
        .header = {.flags = SAMPLE_ALLOCATION |
                            (allocation.is_collectable ? SAMPLE_COLLECTABLE : 0) |
                            (allocation.is_in_runtime_heap ? SAMPLE_IN_RUNTIME_HEAP : 0) |
                            (allocation.is_only_for_live ? SAMPLE_ONLY_FOR_LIVE : 0),
                   .subject = allocation.subject},
        .time_ns = quick_monotonic_ns(),
        .weight_ns = (int64_t)allocation.weight,
        .event_count = (allocation.weight + byte_sampler_random(&heap_sampler, size)) / size,
        .slot = is_tracked ? live_blocks_add(allocation.block) : NO_SLOT,
    };
    if (sample_event(&model))
        return;
    channel.ring.control->lost_samples++;
    channel.ring.control->lost_bytes += model.weight_ns;
    if (model.slot != NO_SLOT)
        live_blocks_forget(allocation.block);
}

/* What remains is a small part of what is allocated, so at the period that was asked for, a leak of
 * 50 MB among other blocks is off by 10%. A shorter one is used as long as that is cheap. */
static uint64_t least_period(void)
{
    bool is_fine = channel.tracks_frees && !live_blocks_are_many() && !fine_rate_exceeded();
    return MAX(channel.period_bytes / (is_fine ? FINE_PERIOD_DIVISOR : 1), 1);
}

/* Over the rate limit, the sampling period grows. Totals stay right, and a block that is larger
 * than the period is never missed.
 */
static void adapt_period(void)
{
    uint64_t period = heap_sampler.next_period, least = least_period();
    if (rate_limit_exceeded(&pace.spent_until_ns, quick_monotonic_ns()))
        period = MIN(2 * period, MAX_PERIOD_BYTES);
    else if (period < least)
        period = MIN(2 * period, least);
    else
        period = MAX(period - period / 8 - 1, least);
    heap_sampler.next_period = period;
}

static void sample(const void *block, size_t size, bool is_in_runtime_heap)
{
    if (!channel.samples_heap || (is_left_to_runtime && !channel.tracks_frees) ||
        !channel_enter()) {
        heap_sampler.until_stop = IDLE_PERIOD_BYTES;
        pace.epoch = 0;
        return;
    }
    if (pace.epoch != channel.epoch) {
        pace.epoch = channel.epoch;
        heap_sampler.random = quick_monotonic_ns() ^ (uintptr_t)&pace << 16;
        byte_sampler_restart(&heap_sampler, least_period());
    }
    uint64_t weight = byte_sampler_weigh(&heap_sampler, size);
    if (weight && !channel.paused && !(current_thread && current_thread->is_sampling)) {
        heap_send((struct allocation){.block = block,
                                      .size = size,
                                      .weight = weight,
                                      .is_in_runtime_heap = is_in_runtime_heap,
                                      .is_only_for_live = is_left_to_runtime});
        adapt_period();
    }
    channel_leave();
}

void *heap_sample(void *block, size_t size)
{
    if (block)
        sample(block, size, false);
    return block;
}

void *heap_sample_object(void *block, size_t size)
{
    if (block)
        sample(block, size, true);
    return block;
}

void heap_sample_untracked(size_t size)
{
    sample(NULL, size, true);
}
