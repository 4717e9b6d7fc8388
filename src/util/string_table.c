#include "util/string_table.h"

#include "util/table.h"

struct string_slot {
    uint32_t hash;
    uint32_t id_plus_one;
};

static void grow(struct string_table *table)
{
    size_t count = table->slot_count ? table->slot_count * 2 : 64;
    struct string_slot *slots = xcalloc(count, sizeof *slots);
    for (size_t old = 0; old < table->slot_count; old++) {
        if (!table->slots[old].id_plus_one)
            continue;
        size_t index = table->slots[old].hash;
        while (slots[index & (count - 1)].id_plus_one)
            index++;
        slots[index & (count - 1)] = table->slots[old];
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
}

uint32_t string_table_intern(struct string_table *table, const char *text, size_t length)
{
    if (table->strings.count == table->slot_count / 2)
        grow(table);
    length = strnlen(text, length);
    uint32_t hash = hash_bytes(text, length);
    for (size_t index = hash;; index++) {
        struct string_slot *slot = &table->slots[index & (table->slot_count - 1)];
        if (!slot->id_plus_one) {
            vector_push(&table->strings, xmemdup(text, length, length + 1));
            *slot = (struct string_slot){hash, table->strings.count};
            return slot->id_plus_one - 1;
        }
        const char *known = table->strings.items[slot->id_plus_one - 1];
        if (slot->hash == hash && strncmp(known, text, length) == 0 && !known[length])
            return slot->id_plus_one - 1;
    }
}

void string_table_free(struct string_table *table)
{
    vector_each (string, &table->strings)
        free(*string);
    vector_free(&table->strings);
    free(table->slots);
    *table = (struct string_table){0};
}
