/* Counts a process's resident anonymous memory by who holds it. The kernel walks all its pages for
 * this, which takes milliseconds for each gigabyte. */
#ifndef WICK_COLLECT_SOURCES_RING_PAGE_CENSUS_H
#define WICK_COLLECT_SOURCES_RING_PAGE_CENSUS_H

#include "collect/sources/ring/mapping_table.h"

#include <stdio.h>
#include <sys/types.h>

struct page_census {
    int64_t by_cause[CAUSE_COUNT];
    int64_t shared_bytes; /* of the program's shared anonymous mappings, which RssAnon leaves out */
    int64_t inherited_bytes; /* that a fork still shares with its parent, and that count there */
};

/* The program's own mappings go to their owners' counted_bytes instead of a cause. Returns false if
 * the process is gone, or may not be read. */
bool page_census_take(pid_t pid, bool is_fork, const struct mapping_table *table,
                      struct page_census *census);

/* The same from a process's open files. */
bool page_census_read(FILE *smaps, int pagemap_fd, bool is_fork, const struct mapping_table *table,
                      struct page_census *census);

#endif
