/* Reads a host's resident memory from time to time, as the witness of its live heap. */
#ifndef WICK_COLLECT_SOURCES_RING_HOST_MEMORY_H
#define WICK_COLLECT_SOURCES_RING_HOST_MEMORY_H

#include "collect/sources/ring/host.h"

/* Takes a RECORD_MAPPING or a RECORD_MEASURE. */
void host_memory_apply(struct host *host, const struct record *record);

/* Comes just after the ring was emptied, so that both tell of the same moment. */
void host_memory_look(struct host *host, int64_t now_ns, bool had_records);

#endif
