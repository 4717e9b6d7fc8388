/* Names the runtimes whose objects a memory profile lacks, since they come from no allocator. */
#ifndef WICK_AGGREGATE_MEMORY_UNSEEN_HEAPS_H
#define WICK_AGGREGATE_MEMORY_UNSEEN_HEAPS_H

#include "profile/profile.h"

/* The recording's own profile also has the modules in which no sample fell. */
void note_unseen_heaps(const struct profile *recorded, struct profile *copy);

#endif
