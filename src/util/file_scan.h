/* Searches a file in chunks. The file is read and not mapped, since it may be cut short meanwhile.
 */
#ifndef WICK_UTIL_FILE_SCAN_H
#define WICK_UTIL_FILE_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Chunks overlap by this much, so each piece of up to this size lies whole in one of them. */
enum { SCAN_OVERLAP_BYTES = 64 };

/* Returns whether the scan is to go on. */
typedef bool chunk_visitor(void *data, const uint8_t *bytes, size_t size);

/* Covers the bytes from start to end, and may go past that. Returns false if a read has failed. */
bool file_scan(int fd, uint64_t start, uint64_t end, chunk_visitor *visit, void *data);

#endif
