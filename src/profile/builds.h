/* Tells which of a profile's functions ran in the same build of a program. One recording is one
 * build. A merged profile may hold several checkouts of a program, whose files differ only in their
 * folders, and the samples of the later ones then have a label. */
#ifndef WICK_PROFILE_BUILDS_H
#define WICK_PROFILE_BUILDS_H

#include "profile/profile.h"

/* Its value is the build's number plus one. Build 0 needs no label. */
#define BUILD_LABEL "merged_checkout"

enum { MAX_BUILDS = 64 };

/* A bit for each build. */
typedef uint64_t build_set;

uint8_t build_of_origin(const struct profile *profile, origin_id id);
labels_id labels_with_build(struct profile *profile, labels_id labels, uint8_t build);

/* For each function, the builds that ran it. The caller frees the array. */
build_set *builds_of_functions(const struct profile *profile);

/* Gives each build of b its number beside those of a. It is the build of a that ran one of the same
 * files of own code, or else a new one if it has such a file in another folder, or else build 0. */
void builds_match(const struct profile *a, const struct profile *b, uint8_t numbers[MAX_BUILDS]);

#endif
