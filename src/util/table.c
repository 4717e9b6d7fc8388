#include "util/table.h"

#include "util/memory.h"

#include <string.h>
#include <sys/mman.h>

static uint64_t mix(uint64_t value)
{
    __uint128_t product = (__uint128_t)value * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    const unsigned char *next = bytes;
    uint64_t hash = mix(size + 1), word;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash ^ word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | *next++;
    return mix(hash ^ word);
}

/* With its hash at hand, a slot is passed over or moved without a look at its item, which in a
 * large table would miss the cache. */
struct table_slot {
    uint32_t hash, id_plus_one;
};

/* The slot that holds this key, or the free one where it belongs. */
static struct table_slot *find_slot(const struct table *table, const void *key, uint32_t hash)
{
    for (uint32_t index = hash;; index++) {
        struct table_slot *slot = &table->slots[index & (table->slot_count - 1)];
        if (!slot->id_plus_one ||
            (slot->hash == hash &&
             memcmp(table_at(table, slot->id_plus_one - 1), key, table->key_size) == 0))
            return slot;
    }
}

/* Slots are read at random, so in a large table each look would also miss the TLB. */
static struct table_slot *allocate_slots(size_t count)
{
    enum { HUGE_PAGE = 2 << 20 };
    size_t size = count * sizeof(struct table_slot);
    char *slots = xcalloc(1, size);
    size_t skipped = -(uintptr_t)slots % HUGE_PAGE;
    if (size >= 4 * HUGE_PAGE)
        madvise(slots + skipped, size - skipped, MADV_HUGEPAGE);
    return (struct table_slot *)slots;
}

static void grow(struct table *table)
{
    size_t slot_count = table->slot_count ? (size_t)table->slot_count * 2 : 16;
    if (slot_count > UINT32_MAX)
        xmalloc_failed(slot_count * sizeof *table->slots);
    struct table_slot *slots = allocate_slots(slot_count);
    for (uint32_t old = 0; old < table->slot_count; old++) {
        if (!table->slots[old].id_plus_one)
            continue;
        size_t index = table->slots[old].hash;
        while (slots[index & (slot_count - 1)].id_plus_one)
            index++;
        slots[index & (slot_count - 1)] = table->slots[old];
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = slot_count;
    table->items = xrealloc(table->items, slot_count / 2 * table->item_size);
}

uint32_t table_intern(struct table *table, const void *item)
{
    if (table->count == table->slot_count / 2)
        grow(table);
    uint32_t hash = hash_bytes(item, table->key_size);
    struct table_slot *slot = find_slot(table, item, hash);
    if (!slot->id_plus_one) {
        memcpy(table_at(table, table->count), item, table->item_size);
        *slot = (struct table_slot){hash, ++table->count};
    }
    return slot->id_plus_one - 1;
}

void *table_find(const struct table *table, const void *key)
{
    uint32_t id_plus_one =
        table->count ? find_slot(table, key, hash_bytes(key, table->key_size))->id_plus_one : 0;
    return id_plus_one ? table_at(table, id_plus_one - 1) : NULL;
}

void table_clear(struct table *table)
{
    free(table->items);
    free(table->slots);
    *table = (struct table){.item_size = table->item_size, .key_size = table->key_size};
}
