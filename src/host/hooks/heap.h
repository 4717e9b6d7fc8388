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

/* Differs from its earlier value if an allocation has been counted meanwhile. */
static inline uint64_t heap_mark(void)
{
    return heap_sampler.until_stop + heap_sampler.random;
}

/* For one whose free will not be seen. */
void heap_sample_untracked(size_t size);

struct allocation {
    const void *block; /* what live_blocks_forget will be given, or NULL */
    uint64_t size, weight;
    uint32_t subject; /* see struct record */
    bool is_collectable;
};

/* For a runtime that picks its own samples. Needs the channel entered. */
void heap_send(struct allocation allocation);

/* A runtime's own heap is the one that its users mean: this ends the sampling of malloc. */
void heap_leave_to_runtime(void);

/* The body of a wrapper, which evaluates call once. */
#define HEAP_ALLOCATE(size, call) return heap_passes(size) ? (call) : heap_sample(call, size)

/* A free and an allocation. If that fails the block stays, unless the size is 0. */
#define HEAP_REALLOCATE(block, size, call)         \
    do {                                           \
        if (!live_blocks_may_hold(block))          \
            HEAP_ALLOCATE(size, call);             \
        uint32_t slot = live_blocks_detach(block); \
        void *moved = (call);                      \
        if (!moved && (size))                      \
            live_blocks_restore(slot, block);      \
        else                                       \
            live_blocks_release(slot);             \
        HEAP_ALLOCATE(size, moved);                \
    } while (0)

#endif
