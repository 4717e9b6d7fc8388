/* Finds different native libraries that have one file name, as two packages' binding.node do. They
 * are known by being in one process, since in two they may be builds of one library. */
#ifndef WICK_PROFILE_TWIN_LIBRARIES_H
#define WICK_PROFILE_TWIN_LIBRARIES_H

#include "profile/profile.h"

/* For each module, as much of its path as tells it from its twins, or NULL if it has none. The
 * caller frees the array. */
const char **twin_libraries(const struct profile *profile);

#endif
