#include "symbolize/dwarf/range_index.h"

#include "common/macros.h"
#include "symbolize/search.h"

/* Entries may share one long list of ranges, so a small file could ask for any number. */
enum { MAX_RANGES = 1 << 24 };

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint32_t value)
{
    /* Linkers point the debug info of discarded functions at 0 or 1. */
    if (start > 1 && start < end && index->ranges.count < MAX_RANGES)
        vector_push(&index->ranges, (struct range){start, end, 0, value});
}

bool range_index_add_die(struct range_index *index, Dwarf_Die *die, uint32_t value)
{
    size_t before = index->ranges.count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0;
         index->ranges.count < MAX_RANGES && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        range_index_add(index, start, end, value);
    return index->ranges.count > before;
}

static int by_start(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->value < b->value) - (a->value > b->value);
}

void range_index_sort(struct range_index *index)
{
    if (index->ranges.count)
        qsort(index->ranges.items, index->ranges.count, sizeof(struct range), by_start);
    uint64_t reach = 0;
    vector_each (range, &index->ranges)
        range->reach = reach = MAX(reach, range->end);
}

const struct range *range_index_find(const struct range_index *index, uint64_t address)
{
    const struct range *ranges = index->ranges.items;
    for (size_t i = COUNT_UP_TO(&index->ranges, start, address); i-- && ranges[i].reach > address;)
        if (ranges[i].end > address)
            return &ranges[i];
    return NULL;
}
