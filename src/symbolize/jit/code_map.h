/* Named pieces of generated code. A later piece may take the addresses of an earlier one. */
#ifndef WICK_SYMBOLIZE_CODE_MAP_H
#define WICK_SYMBOLIZE_CODE_MAP_H

#include "util/string_table.h"
#include "util/table.h"

struct code_piece {
    uint64_t start;
    int64_t since_ns;     /* on CLOCK_MONOTONIC; 0 if unknown */
    uint64_t code_offset; /* of a copy of its bytes in the file that describes it, or 0 */
    uint32_t size;
    uint32_t name; /* in code_map.names */
};

struct code_link {
    uint32_t piece;
    uint32_t older; /* 1 + the next link of the same block, or 0 */
};

struct code_map {
    struct string_table names;
    size_t name_bytes;
    VECTOR(struct code_piece) pieces;
    VECTOR(struct code_link) links;
    struct table blocks; /* from a block of addresses to its newest link */
    size_t kept_count;   /* of pieces, after the last code_map_forget_replaced */
    bool is_full;
};

void code_map_init(struct code_map *map);
void code_map_free(struct code_map *map);

/* Returns the new piece, which lasts until the next call; or NULL if it was not added. */
struct code_piece *code_map_add(struct code_map *map, uint64_t start, uint64_t size,
                                int64_t since_ns, const char *name, size_t name_length);

/* The piece at an address at that time, or else the first to come there later; or NULL. */
const struct code_piece *code_map_find(const struct code_map *map, uint64_t address,
                                       int64_t time_ns);

/* Drops the pieces that had been replaced by this time, if enough have come since the last call to
 * make that worth its cost. */
void code_map_forget_replaced(struct code_map *map, int64_t time_ns);

#endif
