#include "util/table.h"

#include "util/memory.h"

#include <string.h>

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

/* The slot that holds this key, or the free one where it belongs. */
static uint32_t *find_slot(const struct table *table, const void *key)
{
    for (uint64_t index = hash_bytes(key, table->key_size);; index++) {
        uint32_t *slot = &table->slots[index & (table->slot_count - 1)];
        if (!*slot || memcmp(table_at(table, *slot - 1), key, table->key_size) == 0)
            return slot;
    }
}

static void grow(struct table *table)
{
    size_t slot_count = table->slot_count ? (size_t)table->slot_count * 2 : 16;
    if (slot_count > UINT32_MAX)
        xmalloc_failed(slot_count * sizeof *table->slots);
    free(table->slots);
    table->slot_count = slot_count;
    table->slots = xcalloc(slot_count, sizeof *table->slots);
    table->items = xrealloc(table->items, slot_count / 2 * table->item_size);
    for (uint32_t id = 0; id < table->count; id++) {
        uint64_t index = hash_bytes(table_at(table, id), table->key_size);
        while (table->slots[index & (slot_count - 1)])
            index++;
        table->slots[index & (slot_count - 1)] = id + 1;
    }
}

uint32_t table_intern(struct table *table, const void *item)
{
    if (table->count == table->slot_count / 2)
        grow(table);
    uint32_t *slot = find_slot(table, item);
    if (!*slot) {
        memcpy(table_at(table, table->count), item, table->item_size);
        *slot = ++table->count;
    }
    return *slot - 1;
}

void *table_find(const struct table *table, const void *key)
{
    uint32_t slot = table->count ? *find_slot(table, key) : 0;
    return slot ? table_at(table, slot - 1) : NULL;
}

void table_clear(struct table *table)
{
    free(table->items);
    free(table->slots);
    *table = (struct table){.item_size = table->item_size, .key_size = table->key_size};
}
