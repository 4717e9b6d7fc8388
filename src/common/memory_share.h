/* How much of a program's limits on address space and data wick may take. */
#ifndef WICK_COMMON_MEMORY_SHARE_H
#define WICK_COMMON_MEMORY_SHARE_H

/* The library, the ring and the thread records may each take one of so many shares. */
enum { MEMORY_SHARES = 64, LIBRARY_BYTES = 1 << 20 };

#endif
