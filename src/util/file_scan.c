#include "util/file_scan.h"

#include <unistd.h>

bool file_scan(int fd, uint64_t start, uint64_t end, chunk_visitor *visit, void *data)
{
    enum { CHUNK_BYTES = 64 << 10 };
    uint8_t bytes[CHUNK_BYTES + SCAN_OVERLAP_BYTES];
    for (uint64_t at = start; at < end; at += CHUNK_BYTES) {
        ssize_t size = pread(fd, bytes, sizeof bytes, (off_t)at);
        if (size <= 0 || !visit(data, bytes, size))
            return size >= 0;
    }
    return true;
}
