/* The consumer's side of wire/ring.h. Whatever the ring holds, reading it stays in bounds and
 * comes to an end. */
#ifndef WICK_COLLECT_SOURCES_RING_RING_READER_H
#define WICK_COLLECT_SOURCES_RING_RING_READER_H

#include "wire/ring.h"

struct ring_reader {
    struct ring ring;
    uint64_t tail;
    int64_t stalled_since_ns; /* when the record at the tail was first seen unfinished, or 0 */
    uint64_t abandoned;       /* records given up on */
    bool corrupt;
};

/* bytes are the ring's own: copy them before looking at them. size is a whole number of cells. */
typedef void ring_visitor(void *data, const void *bytes, size_t size);

/* Visits the finished records in order, a ringful at most, and returns how many cells that freed.
 * An unfinished record is waited for over several calls, unless the producers are gone. */
uint64_t ring_drain(struct ring_reader *reader, int64_t now_ns, bool producers_gone,
                    ring_visitor *visit, void *data);

#endif
