/* Turns live heaps into the samples of a profile's metrics, with what is [untracked]. */
#ifndef WICK_AGGREGATE_MEMORY_HEAP_VALUES_H
#define WICK_AGGREGATE_MEMORY_HEAP_VALUES_H

#include "aggregate/memory/live_heap.h"
#include "profile/known_values.h"

typedef void value_visitor(void *data, enum known_value value, struct sample sample);

struct value_sink {
    struct profile *profile; /* that the samples' ids belong to */
    value_visitor *visit;
    void *data;
};

/* Adds the stacks of untracked memory, for a caller that cannot have the profile grow later. */
void heap_values_prepare(struct profile *profile);

/* What one process has in use. origin is the process's. */
void heap_values_in_use(struct live_heap *heap, origin_id origin, struct value_sink sink);

/* The peak is made of these two: the blocks that each process still has, and the rest. */
void heap_values_at_peak(struct live_heap *heap, struct value_sink sink);
void heap_values_of_tree(const struct heap_tree *tree, struct value_sink sink);

/* Adds the levels over time, and notes on how far the values can be trusted. */
void heap_values_describe(const struct heap_tree *tree, struct profile *profile);

#endif
