#include "aggregate/memory/untracked.h"

#include "common/macros.h"

void untracked_split(const struct resident_memory *resident, struct tracked_memory tracked,
                     int64_t parts[CAUSE_COUNT])
{
    int64_t left = MAX(resident->bytes - tracked.bytes, 0);
    /* The allocator's blocks are not taken off its memory, since glibc's large ones may lie
     * elsewhere. It comes last instead, and has what the others leave, less what is surely not its.
     */
    int64_t surely_unknown = MAX(resident->by_cause[CAUSE_UNKNOWN] - tracked.in_large_blocks, 0);
    for (enum memory_cause cause = 0; cause < CAUSE_UNKNOWN; cause++) {
        int64_t explained = cause == CAUSE_RUNTIME ? tracked.in_runtime_heap : 0;
        int64_t room = cause == CAUSE_ALLOCATOR ? MAX(left - surely_unknown, 0) : left;
        parts[cause] = MIN(MAX(resident->by_cause[cause] - explained, 0), room);
        left -= parts[cause];
    }
    parts[CAUSE_UNKNOWN] = left;
}
