/* Samples allocations, of any allocator or runtime. None of this allocates, locks or sets errno. */
#ifndef WICK_HOST_HOOKS_HEAP_H
#define WICK_HOST_HOOKS_HEAP_H

#include "host/hooks/byte_sampler.h"
#include "host/hooks/live_blocks.h"
#include "host/signal/thread.h"

extern __attribute__((visibility("hidden"))) SIGNAL_SAFE_TLS struct byte_sampler heap_sampler;

/* Before an allocation. If this fails, heap_sample must follow it. */
static inline bool heap_passes(size_t size)
{
    return byte_sampler_pass(&heap_sampler, size);
}

/* Returns the block, which is NULL if the allocation failed. */
void *heap_sample(void *block, size_t size);

/* The same for an object in a heap that mappings.h knows as a runtime's. */
void *heap_sample_object(void *block, size_t size);

/* Differs from its earlier value if an allocation has been counted meanwhile. */
static inline uint64_t heap_mark(void)
{
    return heap_sampler.until_stop + heap_sampler.random;
}

/* Whether the allocation since the mark needs nothing more. Otherwise heap_sample must follow. */
static inline bool heap_passes_once(size_t size, uint64_t mark)
{
    return heap_mark() != mark || heap_passes(size);
}

/* After an allocation by a function that may have passed it on to another wrapped one, which has
 * then counted it. The mark is from before the call. Returns the block. */
static inline void *heap_count_once(void *block, size_t size, uint64_t mark)
{
    return heap_passes_once(size, mark) ? block : heap_sample(block, size);
}

/* A realloc is a free and an allocation. If it fails the block stays, unless the size is 0. */
struct heap_resize {
    const void *sampled_block; /* or NULL */
    uint64_t mark;
};

const void *heap_detach(const void *block);
void heap_settle_detached(const void *block, bool is_freed);

static inline struct heap_resize heap_begin_resize(const void *block)
{
    return (struct heap_resize){live_blocks_may_hold(block) ? heap_detach(block) : NULL,
                                heap_mark()};
}

/* Comes after the caller has counted the new block, with the mark. */
static inline void heap_end_resize(struct heap_resize resize, const void *moved, size_t size)
{
    if (resize.sampled_block)
        heap_settle_detached(resize.sampled_block, moved || !size);
}

/* For one whose free will not be seen. */
void heap_sample_untracked(size_t size);

struct allocation {
    const void *block; /* what live_blocks_forget will be given, or NULL */
    uint64_t size, weight;
    uint32_t subject;    /* see struct record */
    bool is_collectable; /* see enum sample_flag for these three; the first implies the second */
    bool is_in_runtime_heap;
    bool is_only_for_live;
};

/* These two are for a runtime that picks its own samples, and need the channel entered. The first
 * keeps them within the budget: it returns the weight to send, or 0 for none. */
uint64_t heap_thin(uint64_t weight);
void heap_send(struct allocation allocation);

/* A runtime's own heap is the one that its users mean: malloc then counts for the live heap alone.
 */
void heap_leave_to_runtime(void);

#endif
