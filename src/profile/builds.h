/* Tells which of a profile's functions ran in the same build of a program. A merged profile may
 * hold several checkouts of one program, whose files differ only in their folders. */
#ifndef WICK_PROFILE_BUILDS_H
#define WICK_PROFILE_BUILDS_H

#include "profile/profile.h"

/* A bit for each build. Beyond 64, builds share bits. */
typedef uint64_t build_set;

/* For each function, the builds that ran it. Processes are of one build if they ran the same source
 * file of the program's own code. owners is from owners_of_functions. The caller frees the array.
 */
build_set *builds_of_functions(const struct profile *profile, const uint8_t *owners);

#endif
