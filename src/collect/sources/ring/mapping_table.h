/* Who mapped which addresses of one host, as its records tell. */
#ifndef WICK_COLLECT_SOURCES_RING_MAPPING_TABLE_H
#define WICK_COLLECT_SOURCES_RING_MAPPING_TABLE_H

#include "wire/records.h"

#include <libiberty/splay-tree.h>

/* One call of mmap. Later calls may have moved it, or cut it into several ranges. */
struct mapping_owner {
    uint32_t slot; /* of the program's stack, or 0 if it has a cause instead */
    enum memory_cause cause;
    uint32_t range_count;
    int64_t counted_bytes, reported_bytes; /* that are resident */
};

struct mapped_range {
    uint64_t start, end;
    struct mapping_owner *owner;
};

/* Says that so much of the program's mapping is resident, or with MAPPING_ENDED that it is gone. */
typedef void mapping_reporter(void *data, uint32_t slot, int64_t resident_bytes);

struct mapping_table {
    mapping_reporter *report;
    void *data;
    splay_tree ranges; /* by their ends; or NULL */
    size_t count;
};

void mapping_table_apply(struct mapping_table *table, const struct mapping_record *record);

/* The first range that ends after the address, or NULL. */
struct mapped_range *mapping_table_next(const struct mapping_table *table, uint64_t address);

/* Reports each owner's counted_bytes if that has changed, and clears it for the next count. */
void mapping_table_report_counts(const struct mapping_table *table);

/* Reports nothing. */
void mapping_table_free(struct mapping_table *table);

#endif
