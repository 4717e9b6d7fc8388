/* Interns strings: equal ones get one dense id. All zero is empty. Strings never move. */
#ifndef WICK_UTIL_STRING_TABLE_H
#define WICK_UTIL_STRING_TABLE_H

#include "util/vector.h"

#include <stdint.h>

struct string_table {
    VECTOR(char *) strings;
    struct string_slot *slots;
    size_t slot_count;
};

/* The text ends after length bytes or at a NUL, whichever comes first. */
uint32_t string_table_intern(struct string_table *table, const char *text, size_t length);
void string_table_free(struct string_table *table);

#endif
