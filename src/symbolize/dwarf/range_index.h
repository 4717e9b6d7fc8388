/* Maps address ranges, which may overlap, to small numbers. All zero is empty. */
#ifndef WICK_SYMBOLIZE_RANGE_INDEX_H
#define WICK_SYMBOLIZE_RANGE_INDEX_H

#include "util/vector.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

struct range {
    uint64_t start, end;
    uint64_t reach; /* the highest end among this range and those before it */
    uint32_t value;
};

struct range_index {
    VECTOR(struct range) ranges;
};

/* Adds the code of a DIE, and returns whether it has any. */
bool range_index_add_die(struct range_index *index, Dwarf_Die *die, uint32_t value);
void range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint32_t value);
void range_index_sort(struct range_index *index);

/* Of the ranges that cover an address, the last to start; of those, the lowest value. Or NULL. */
const struct range *range_index_find(const struct range_index *index, uint64_t address);

#endif
