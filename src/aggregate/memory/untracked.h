/* Holds the live heap to resident memory, and says what the rest is. */
#ifndef WICK_AGGREGATE_MEMORY_UNTRACKED_H
#define WICK_AGGREGATE_MEMORY_UNTRACKED_H

#include "common/memory_causes.h"

#include <stdint.h>

/* Of one process, or the sum of several. */
struct tracked_memory {
    int64_t bytes;
    int64_t in_runtime_heap; /* the part that lies in mappings of CAUSE_RUNTIME */
    int64_t in_large_blocks; /* the part that glibc may have mapped block by block, unseen */
    int64_t in_mappings;     /* of the program's own */
    double variance;         /* of bytes, from sampling */
};

struct resident_memory {
    int64_t bytes;
    int64_t handed_down_bytes; /* of those, what also counts as left by a parent that has ended */
    int64_t high_water;        /* of one process, with files, and from before the recording too */
    int64_t by_cause[CAUSE_COUNT]; /* with the tracked blocks in it, and perhaps from a while ago */
};

/* The parts add up to what is resident and not tracked, or to 0 if more is tracked than that. */
void untracked_split(const struct resident_memory *resident, struct tracked_memory tracked,
                     int64_t parts[CAUSE_COUNT]);

#endif
