/* The live heap and resident memory over time, in a fixed number of steps that grow longer. */
#ifndef WICK_AGGREGATE_MEMORY_LEVELS_H
#define WICK_AGGREGATE_MEMORY_LEVELS_H

#include "profile/profile.h"

enum { LEVEL_STEPS = 256 };

struct level {
    int64_t tracked, resident;
};

/* All zero is empty. */
struct levels {
    struct level highest[LEVEL_STEPS], now;
    size_t count;
    int doublings; /* of the step */
};

/* A time before the last one counts as that. */
void levels_set(struct levels *levels, int64_t time_ns, struct level level);

/* As the figures that profile.h describes. */
void levels_add_to_profile(const struct levels *levels, struct profile *profile);

#endif
