/* Renames what a profile's frames stand for, so that every view adds them up in another way. */
#ifndef WICK_PROFILE_REGROUP_H
#define WICK_PROFILE_REGROUP_H

#include "profile/profile.h"

#define GROUPING_NAMES "function|library|file|line|thread|process|program|kind"

enum grouping {
    BY_FUNCTION,
    BY_LIBRARY,
    BY_FILE,
    BY_LINE,
    BY_THREAD,
    BY_PROCESS,
    BY_PROGRAM,
    BY_KIND
};

const char *grouping_name(enum grouping grouping);

/* Each frame becomes its group, and neighbours of one group merge. */
void profile_regroup(struct profile *profile, enum grouping grouping);

/* Overloads and a template's instances get their whole names. */
void profile_use_full_names(struct profile *profile);

#endif
