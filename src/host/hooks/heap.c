#include "host/hooks/heap.h"

#include "host/hooks/arenas.h"
#include "host/hooks/heap_budget.h"
#include "host/hooks/rate_limit.h"
#include "host/hooks/shutdown.h"
#include "host/hooks/size_quotas.h"
#include "host/signal/kernel.h"
#include "host/signal/sample.h"

#include <stdlib.h>

#define MAX_PERIOD_BYTES (UINT64_C(1) << 31)
#define CPU_CLOCK_EVERY_NS (10 * NS_PER_MS)

enum { IDLE_PERIOD_BYTES = 512 << 10 }; /* between looks for a recording */
/* The rate limit never raises the live heap's period above this. */
enum { MAX_LIVE_PERIOD_BYTES = 512 << 10 };

SIGNAL_SAFE_TLS struct byte_sampler heap_sampler;

static SIGNAL_SAFE_TLS struct {
    uint32_t epoch;
    int64_t spent_until_ns;
    uint64_t limited_period; /* what the rate limit asks for */
    const void *sent_block;
    size_t sent_size;
} pace;

static struct heap_budget budget;
static _Atomic uint32_t budget_epoch;

static _Atomic bool is_left_to_runtime;

void heap_leave_to_runtime(void)
{
    is_left_to_runtime = true;
}

/* The slot of a block that this thread is resizing, plus one; or 0. */
static SIGNAL_SAFE_TLS uint32_t detached;
static SIGNAL_SAFE_TLS const void *detached_block;

const void *heap_detach(const void *block)
{
    uint32_t slot = live_blocks_detach(block);
    if (slot == NO_SLOT)
        return NULL;
    heap_settle_detached(NULL, true);
    detached = slot + 1;
    detached_block = block;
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

static struct period_range period_range(void)
{
    return heap_period_range(channel.period_bytes);
}

/* Each recording has a budget of its own, and so has a fork. */
static uint64_t budgeted_period(bool may_be_fine)
{
    if (budget_epoch != channel.epoch) {
        budget_epoch = channel.epoch;
        budget.period = 0;
        budget.spent_ns = 0;
    }
    bool is_fine = may_be_fine && !live_blocks_are_many() && !channel_is_crowded();
    return heap_budget_period(&budget,
                              is_fine ? period_range().finest : (uint64_t)channel.period_bytes);
}

/* The process's clock takes a system call, which adds up all threads and may end this one's turn on
 * the CPU. So it is read only once the credit is spent, and a reading serves for a while. */
static int64_t recent_cpu_ns(int64_t now_ns)
{
    static _Atomic int64_t read_at_ns;
    if (heap_budget_has_credit(&budget) || llabs(now_ns - read_at_ns) < CPU_CLOCK_EVERY_NS)
        return budget.last_cpu_ns;
    read_at_ns = now_ns;
    return kernel_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

/* A block that is resized in place stays in its arena. */
static uint16_t arena_of(struct allocation allocation)
{
    if (allocation.is_collectable || allocation.is_in_runtime_heap)
        return 0;
    return detached && allocation.block == detached_block ? live_blocks_arena(detached - 1)
                                                          : current_arena;
}

void heap_send(struct allocation allocation)
{
    uint16_t arena = arena_of(allocation);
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
        .slot = is_tracked ? live_blocks_add(allocation.block, arena) : NO_SLOT,
    };
    bool is_sent = sample_event(&model);
    if (channel.tracks_frees || allocation.is_collectable) /* others are never sampled finely */
        heap_budget_spend(&budget, period_range(), recent_cpu_ns(model.time_ns));
    if (is_sent)
        return;
    channel.ring.control->lost_samples++;
    channel.ring.control->lost_bytes += model.weight_ns;
    if (model.slot != NO_SLOT)
        live_blocks_forget(allocation.block);
}

/* Only the live heap needs a period below channel.period_bytes: strata keep totals close at that.
 */
static uint64_t least_period(void)
{
    return budgeted_period(channel.tracks_frees);
}

/* Over the rate limit, the sampling period grows. Totals stay right, and a block that is larger
 * than the period is never missed.
 */
static uint64_t next_period(void)
{
    uint64_t least = least_period(), period = MAX(pace.limited_period, least);
    if (rate_limit_exceeded(&pace.spent_until_ns, quick_monotonic_ns()))
        return pace.limited_period = MIN(2 * period, MAX_PERIOD_BYTES);
    pace.limited_period -= howmany(pace.limited_period, 8);
    return period;
}

/* A thread keeps neither the random numbers nor the period of an earlier recording or a parent. */
static void join_recording(void)
{
    if (pace.epoch == channel.epoch)
        return;
    pace.epoch = channel.epoch;
    pace.limited_period = 0;
    heap_sampler.random = quick_monotonic_ns() ^ (uintptr_t)&pace << 16;
    byte_sampler_restart(&heap_sampler, least_period());
}

/* At a longer period a scratch buffer would stand for gigabytes that were never held at once, and a
 * leak beside it would be missed. */
static uint64_t longest_period(void)
{
    return channel.tracks_frees ? MAX((uint64_t)channel.period_bytes, MAX_LIVE_PERIOD_BYTES)
                                : MAX_PERIOD_BYTES;
}

uint64_t heap_thin(uint64_t weight)
{
    join_recording();
    uint64_t period = MAX(pace.limited_period, budgeted_period(true));
    weight = byte_sampler_thin(&heap_sampler, weight, MIN(period, longest_period()));
    if (weight)
        next_period();
    return weight;
}

/* Whether the live heap must do without a block that was picked, to keep to the rate limit. */
static bool is_over_rate_limit(const void *block, size_t size)
{
    static struct size_quotas quotas;
    bool has_moved = detached && block != detached_block;
    return pace.limited_period > longest_period() && !has_moved &&
           !size_quotas_take(&quotas, size, quick_monotonic_ns());
}

/* A block over the rate limit counts only as allocated. One that has grown in place keeps its
 * earlier sample. */
static struct allocation throttle_block(struct allocation allocation)
{
    static _Atomic uint32_t noted_epoch;
    bool has_shrunk = allocation.block == pace.sent_block && allocation.size < pace.sent_size;
    if (detached && !has_shrunk)
        heap_settle_detached(detached_block, false);
    else
        channel_note_once(
            &noted_epoch,
            "Blocks of some sizes were allocated too quickly to follow them all. The live "
            "heap may lack some of those, but has the blocks of other sizes.");
    allocation.block = NULL;
    allocation.weight = byte_sampler_thin(&heap_sampler, allocation.weight, pace.limited_period);
    return allocation;
}

static void send_picked(struct allocation allocation)
{
    if (is_over_rate_limit(allocation.block, allocation.size))
        allocation = throttle_block(allocation);
    if (!allocation.weight)
        return;
    heap_send(allocation);
    if (allocation.block) {
        pace.sent_block = allocation.block;
        pace.sent_size = allocation.size;
    }
    uint64_t period = next_period();
    heap_sampler.next_period = MIN(period, longest_period());
}

static void sample(const void *block, size_t size, bool is_in_runtime_heap)
{
    if (!channel.samples_heap || (is_left_to_runtime && !channel.tracks_frees) ||
        !channel_enter()) {
        heap_sampler.until_stop = IDLE_PERIOD_BYTES;
        pace.epoch = 0;
        return;
    }
    join_recording();
    uint64_t weight = byte_sampler_weigh(&heap_sampler, size);
    if (weight && !channel.paused && !(current_thread && current_thread->is_sampling))
        send_picked((struct allocation){.block = block,
                                        .size = size,
                                        .weight = weight,
                                        .is_in_runtime_heap = is_in_runtime_heap,
                                        .is_only_for_live = is_left_to_runtime});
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
