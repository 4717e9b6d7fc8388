/* The profile as writers get it: a copy with only what its samples use, the metrics in the user's
 * order, and the heap and the waits of running processes as they stand. */
#ifndef WICK_AGGREGATE_SNAPSHOT_H
#define WICK_AGGREGATE_SNAPSHOT_H

#include "aggregate/aggregation.h"

/* Times are on CLOCK_MONOTONIC. All zero is everything up to now. */
struct snapshot_scope {
    int64_t end_ns;
    int64_t since_ns;                  /* if this is set, */
    const struct image_source *source; /* only this process counts */
};

struct profile *snapshot_take(struct aggregation *aggregation, struct snapshot_scope scope);

#endif
