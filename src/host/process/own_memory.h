/* The memory that wick maps in the host, which must not use up the host's limits. */
#ifndef WICK_HOST_PROCESS_OWN_MEMORY_H
#define WICK_HOST_PROCESS_OWN_MEMORY_H

#include "common/memory_share.h"

#include <stddef.h>
#include <stdint.h>

enum { MAX_OWN_TABLES = 32 };

struct memory_range {
    uintptr_t start, end;
};

/* The ranges that own_memory_map_table has mapped. Unused entries are empty. */
extern struct memory_range own_tables[MAX_OWN_TABLES];

/* How much the library, the ring and the thread records may each take: a small part of the limits
 * on address space and data. */
uint64_t own_memory_share(void);

/* Returns zeros that are never unmapped and never locked, after a guard of that size; or NULL. */
void *own_memory_map(size_t guard, size_t size);

/* As own_memory_map without a guard, and lists the range in own_tables. */
void *own_memory_map_table(size_t size);

#endif
