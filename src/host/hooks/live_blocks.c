#include "host/hooks/live_blocks.h"

#include "common/macros.h"
#include "host/hooks/shutdown.h"
#include "host/process/own_memory.h"
#include "host/signal/channel.h"
#include "host/signal/kernel.h"

#include <string.h>
#include <sys/mman.h>

enum { WAYS = 8, MAX_SLOTS = WAYS << BLOCK_HASH_BITS };
enum { DETACHED = 1, HELD = 2 }; /* in a slot, in place of an address */

_Atomic uint8_t live_block_counts[1 << BLOCK_HASH_BITS] LARGE_VARIABLE;

static _Atomic uintptr_t *slots;
static _Atomic uint16_t *arenas; /* of each slot; its pages stay untouched without jemalloc */
static uint32_t slot_count;      /* as many as the ring has bits for */
static _Atomic int32_t taken_count;

void live_blocks_reset(void)
{
    size_t size = MAX_SLOTS * sizeof *slots;
    if (slots) {
        memset((void *)live_block_counts, 0, sizeof live_block_counts);
        if (kernel_call(SYS_madvise, slots, size, MADV_DONTNEED) < 0)
            memset((void *)slots, 0, size);
    } else if (channel.tracks_frees) {
        slots = own_memory_map_table(size + MAX_SLOTS * sizeof *arenas);
        arenas = slots ? (void *)(slots + MAX_SLOTS) : NULL;
    }
    uint64_t bits = channel.ring.cell_count * SLOTS_PER_CELL;
    slot_count = bits < MAX_SLOTS ? bits : MAX_SLOTS;
    taken_count = 0;
}

bool live_blocks_are_many(void)
{
    return taken_count > (int32_t)(slot_count / 32);
}

static uint32_t first_slot(const void *block)
{
    uint32_t hash = (uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BLOCK_HASH_BITS);
    return hash * WAYS & (slot_count - 1);
}

/* A count that has reached its limit stays there, so it is never 0 too early. */
static void change_count(const void *block, int change)
{
    _Atomic uint8_t *count = &live_block_counts[live_block_index(block)];
    uint8_t old = *count;
    while (old < UINT8_MAX && !atomic_compare_exchange_weak(count, &old, old + change))
        continue;
}

uint32_t live_blocks_add(const void *block, uint16_t arena)
{
    static _Atomic uint32_t noted_epoch;
    if (shutdown_is_under_way())
        return NO_SLOT;
    live_blocks_forget(block); /* if its free was not seen */
    for (uint32_t way = 0; slots && way < WAYS; way++) {
        uint32_t slot = first_slot(block) + way;
        if (atomic_compare_exchange_strong(&slots[slot], &(uintptr_t){0}, (uintptr_t)block)) {
            if (arenas[slot] != arena)
                arenas[slot] = arena;
            change_count(block, 1);
            taken_count++;
            ring_used_slots(&channel.ring)[slot / 8] |= 1 << slot % 8;
            return slot;
        }
    }
    channel_note_once(&noted_epoch,
                      "The live heap is too low: wick's table of blocks was full. Raise --period.");
    return NO_SLOT;
}

uint32_t live_blocks_detach(const void *block)
{
    for (uint32_t slot = first_slot(block), end = slot + WAYS; block && slot < end; slot++) {
        if (slots[slot] == (uintptr_t)block) {
            slots[slot] = DETACHED;
            change_count(block, -1);
            return slot;
        }
    }
    return NO_SLOT;
}

static void release(uint32_t slot)
{
    if (channel_enter()) {
        ring_used_slots(&channel.ring)[slot / 8] &= ~(1 << slot % 8);
        if (!channel_send(&(struct record){.type = RECORD_FREE, .id = slot}, sizeof(struct record),
                          NULL))
            channel.ring.control->lost_frees++;
        channel_leave();
    }
    taken_count--;
    if (arenas[slot])
        arenas[slot] = 0;
    slots[slot] = 0; /* last, so that the slot's next block is sent after this */
}

void live_blocks_release(uint32_t slot)
{
    if (slot != NO_SLOT && shutdown_is_under_way())
        slots[slot] = HELD;
    else if (slot != NO_SLOT)
        release(slot);
}

void live_blocks_release_held(void)
{
    for (uint32_t slot = 0; slots && slot < slot_count; slot++)
        if (slots[slot] == HELD)
            release(slot);
}

uint16_t live_blocks_arena(uint32_t slot)
{
    return arenas[slot];
}

void live_blocks_forget_arena(uint16_t arena)
{
    for (uint32_t slot = 0; slots && slot < slot_count; slot++) {
        uintptr_t block = arenas[slot] == arena ? slots[slot] : 0;
        if (block > HELD)
            live_blocks_forget((void *)block);
    }
}

void live_blocks_restore(uint32_t slot, const void *block)
{
    if (slot == NO_SLOT)
        return;
    change_count(block, 1);
    slots[slot] = (uintptr_t)block;
}

void live_blocks_reweigh(const void *block, uint64_t weight)
{
    uint32_t slot = live_blocks_may_hold(block) ? live_blocks_detach(block) : NO_SLOT;
    live_blocks_restore(slot, block);
    if (slot == NO_SLOT || !channel_enter())
        return;
    struct block_size_record record = {{.type = RECORD_BLOCK_SIZE, .id = slot}, (int64_t)weight};
    channel_send(&record.header, sizeof record, NULL);
    channel_leave();
}
