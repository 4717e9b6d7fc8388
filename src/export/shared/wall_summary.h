/* Where a profile's wall time went: by state, and by the function of the program that waited. */
#ifndef WICK_EXPORT_SHARED_WALL_SUMMARY_H
#define WICK_EXPORT_SHARED_WALL_SUMMARY_H

#include "profile/profile.h"

#include <stdio.h>

/* Prints nothing, and returns false, if its samples have no states. Only the frames of libraries
 * tell which threads are idle. */
bool wall_summary_print(FILE *out, const struct profile *profile, const struct metric *metric,
                        bool has_libraries);

#endif
