/* Finds a loaded library's table of segments, without the loader's lock. */
#ifndef WICK_HOST_UNWIND_SEGMENTS_H
#define WICK_HOST_UNWIND_SEGMENTS_H

#include <link.h>
#include <stddef.h>

/* header_address starts a readable page. Returns NULL unless the library's ELF header is there. */
const Elf64_Phdr *segments_of_library(const struct link_map *library, uint64_t header_address,
                                      size_t *count);

#endif
