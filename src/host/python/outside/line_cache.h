/* Reads the target in small pieces. For objects that lie far apart, that costs a fifth of copying
 * their pages, and leaves less time for them to change. */
#ifndef WICK_HOST_PYTHON_OUTSIDE_LINE_CACHE_H
#define WICK_HOST_PYTHON_OUTSIDE_LINE_CACHE_H

#include <stdint.h>

/* The word at base + offset, as it was at some time since the last call of line_cache_clear. It is
 * 0 if it cannot be read. */
uint64_t line_cache_word(uint64_t base, uint32_t offset);
void line_cache_clear(void);

#endif
