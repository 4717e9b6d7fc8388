/* For programs that use the library's inner parts directly. */
#ifndef WICK_TEST_INSIDER_H
#define WICK_TEST_INSIDER_H

#include "host/process/loader.h"
#include "host/signal/channel.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Under wick: the ring that the library made for this process. */
static inline struct ring find_own_ring(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512] = "", *end;
    while (!strstr(line, "wick-ring"))
        if (!fgets(line, sizeof line, maps))
            errx(1, "no ring");
    fclose(maps);
    uint64_t start = strtoull(line, &end, 16), size = strtoull(end + 1, NULL, 16) - start;
    return ring_view((void *)start, (size - RING_CONTROL_BYTES) / (ring_bytes(1) - ring_bytes(0)));
}

/* Without wick: readies a linked copy of the unwinder, with a ring that nobody reads. */
static inline void prepare_unwinder(void)
{
    channel.ring = ring_view(mmap(NULL, ring_bytes(RING_MIN_CELLS), PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                             RING_MIN_CELLS);
    channel.epoch = 1;
    loader_describe();
    loader_announce_modules(true);
}

#endif
