/* Why memory is resident although no sampled block or mapping of the program's explains it. */
#ifndef WICK_COMMON_MEMORY_CAUSES_H
#define WICK_COMMON_MEMORY_CAUSES_H

/* The surest come first. */
enum memory_cause {
    CAUSE_STATIC_DATA,
    CAUSE_STACKS,
    CAUSE_WICK,
    CAUSE_RUNTIME,
    CAUSE_ALLOCATOR,
    CAUSE_UNKNOWN,
    CAUSE_COUNT,
};

/* Ends the notes on a heap that is Go's. */
#define ADVICE_ON_GO_HEAPS                                                                 \
    "Go keeps its own heap profile: save it with runtime/pprof.WriteHeapProfile, or from " \
    "/debug/pprof/heap, and open it with wick report."

#endif
