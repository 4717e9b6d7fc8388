/* The sampled blocks that have not been freed, by address. Any thread may free one, so the table
 * takes no lock. The worker knows a block by its slot. */
#ifndef WICK_HOST_HOOKS_LIVE_BLOCKS_H
#define WICK_HOST_HOOKS_LIVE_BLOCKS_H

#include "wire/records.h"

enum { BLOCK_HASH_BITS = 16 };

/* How many blocks have each index: all that most frees look at. */
extern
    __attribute__((visibility("hidden"))) _Atomic uint8_t live_block_counts[1 << BLOCK_HASH_BITS];

/* Neighbours have neighbouring counts, so 16 KiB of the heap take one line of the cache. */
static inline uint16_t live_block_index(const void *block)
{
    return (uintptr_t)block >> 8 ^ (uintptr_t)block >> 24;
}

static inline bool live_blocks_may_hold(const void *block)
{
    return __builtin_expect(
        atomic_load_explicit(&live_block_counts[live_block_index(block)], memory_order_relaxed), 0);
}

/* For a new ring, while the channel is closed. */
void live_blocks_reset(void);

/* Returns its slot, or NO_SLOT. Needs the channel entered. For the arena, see arenas.h. */
uint32_t live_blocks_add(const void *block, uint16_t arena);
uint16_t live_blocks_arena(uint32_t slot);
void live_blocks_forget_arena(uint16_t arena);

/* Whether the room that is left should go to blocks that stand for a whole period. */
bool live_blocks_are_many(void);

/* Comes before the real free, after which the address may be reused at once. Returns the slot, or
 * NO_SLOT. That stays taken until one of the next two is called. */
uint32_t live_blocks_detach(const void *block);
void live_blocks_release(uint32_t slot);
void live_blocks_restore(uint32_t slot, const void *block);

/* Changes the bytes that a block stands for. No other thread may free it meanwhile. */
void live_blocks_reweigh(const void *block, uint64_t weight);

/* Releases the blocks that were freed while a runtime shut down; see shutdown.h. */
void live_blocks_release_held(void);

static inline void live_blocks_forget(const void *block)
{
    if (live_blocks_may_hold(block))
        live_blocks_release(live_blocks_detach(block));
}

#endif
