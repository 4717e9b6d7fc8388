/* Interns fixed-size items: equal keys get one dense id, in order of first sight.
 * An item's key is its first key_size bytes, which must hold no padding; the rest is free to
 * change, so a table is also a map. Ids are stable, but interning moves the items. */
#ifndef WICK_UTIL_TABLE_H
#define WICK_UTIL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table {
    void *items;
    uint32_t count;
    uint32_t item_size, key_size;
    uint32_t slot_count; /* a power of two, at least twice count */
    struct table_slot *slots;
};

/* An empty table whose key is the whole item, or the fields before first_value. */
#define TABLE_OF(type) ((struct table){.item_size = sizeof(type), .key_size = sizeof(type)})
#define TABLE_MAP(type, first_value) \
    ((struct table){.item_size = sizeof(type), .key_size = offsetof(type, first_value)})

/* Returns the id of the item with this key, after copying item in if there was none. */
uint32_t table_intern(struct table *table, const void *item);

/* Returns the item with this key, or NULL. */
void *table_find(const struct table *table, const void *key);

/* Leaves the table empty and usable. */
void table_clear(struct table *table);

static inline void *table_at(const struct table *table, uint32_t id)
{
    return (char *)table->items + (size_t)id * table->item_size;
}

uint64_t hash_bytes(const void *bytes, size_t size);

#endif
