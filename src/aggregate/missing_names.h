/* Tells the user how to get the names or the lines that much of a profile lacks. */
#ifndef WICK_AGGREGATE_MISSING_NAMES_H
#define WICK_AGGREGATE_MISSING_NAMES_H

#include "profile/profile.h"
#include "symbolize/symbolizer.h"

void explain_missing_names(struct profile *profile, const struct symbolizer *symbolizer);

#endif
