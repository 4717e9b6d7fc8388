/* A profile as the program's own code sees it. Each sample goes to the nearest function of that
 * code, and its label SPENT_IN_LABEL names what that function had called. */
#ifndef WICK_PROFILE_OWN_VIEW_H
#define WICK_PROFILE_OWN_VIEW_H

#include "common/error.h"
#include "profile/profile.h"

#define SPENT_IN_LABEL "spent_in"
#define SPENT_IN_ITSELF "itself"

/* A copy whose stacks hold only own code and markers. Totals and coverage stay as they were. */
struct profile *own_view_of(const struct profile *profile);

/* Whether libraries have most of the self time, and own code is behind a fair part of it. */
bool own_view_tells_more(const struct profile *profile, const struct metric *metric);

/* Overrules the guess of profile/own_code.h for the functions that the pattern chooses. Returns
 * how many those are, or -1. */
int own_code_correct(struct profile *profile, const char *pattern, enum ownership_claim claim,
                     struct error *error);

#endif
