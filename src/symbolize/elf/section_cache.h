/* Keeps large inflated sections in the user's cache folder, since inflating the C library's DWARF
 * is most of what a short recording costs. An entry that is not whole and right is ignored. */
#ifndef WICK_SYMBOLIZE_SECTION_CACHE_H
#define WICK_SYMBOLIZE_SECTION_CACHE_H

#include <stddef.h>
#include <stdint.h>

/* Room after a section, for the name that dwarf/split_unit.c writes over its last string. */
enum { SECTION_SLACK_BYTES = 32 };

struct packed_section {
    const char *build_id; /* of its file, in hexadecimal */
    const uint8_t *bytes;
    size_t size, plain_size;
};

/* A private, writable mapping of the plain bytes and the slack; or NULL. */
uint8_t *section_cache_find(const struct packed_section *section);

void section_cache_add(const struct packed_section *section, const uint8_t *plain);

#endif
