/* The producer's side of wire/ring.h. Lock-free, so a signal may interrupt it and write too. */
#ifndef WICK_HOST_SIGNAL_RING_WRITER_H
#define WICK_HOST_SIGNAL_RING_WRITER_H

#include "wire/ring.h"

struct reservation {
    void *bytes; /* NULL if the ring was full */
    _Atomic uint64_t *claim;
};

struct reservation ring_reserve(const struct ring *ring, size_t size);

/* Fetches the cells of the next record, last used a lap ago, while the caller does other work. */
void ring_prefetch(const struct ring *ring);

/* Returns false if the consumer had given the record up, and counted it. */
bool ring_commit(struct reservation reservation);

#endif
