/* What a user asked for that had no effect. */
#ifndef WICK_TOOLS_WARNINGS_H
#define WICK_TOOLS_WARNINGS_H

#include "export/export.h"
#include "profile/filter.h"

void warn_of_unmatched(const char *option, const char *pattern);
void warn_of_unmatched_filters(const struct profile *profile, const struct filter *filter);
void warn_of_missing_source(const struct profile *profile, const struct export_options *options);

#endif
