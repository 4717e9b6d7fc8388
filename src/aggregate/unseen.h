/* Names the runtimes whose objects or locks a profile lacks, since they bypass the C library's. */
#ifndef WICK_AGGREGATE_UNSEEN_H
#define WICK_AGGREGATE_UNSEEN_H

#include "profile/profile.h"

/* The recording's own profile also has the modules in which no sample fell. */
void note_unseen_heaps(const struct profile *recorded, struct profile *copy);
void note_unseen_locks(const struct profile *recorded, struct profile *copy);

#endif
