/* What a profile is of, and how much it saw. */
#ifndef WICK_EXPORT_SHARED_SUMMARY_H
#define WICK_EXPORT_SHARED_SUMMARY_H

#include "profile/profile.h"

#include <stdio.h>

/* These are printable, and the caller frees them. */
char *summary_title(const struct profile *profile); /* the command, or "" */
char *summary_totals(const struct profile *profile,
                     const struct metric *metric); /* "1.234 s of CPU time, 99.1% sampled, ..." */
char *summary_other_metrics(const struct profile *profile); /* "delay (1.234 s), ...", or "" */

/* Those and the notes, a line each. */
void summary_print(FILE *out, const struct profile *profile);

/* A table of the functions with the most self time. If libraries have most of that, a table of the
 * program's own functions comes first. */
void summary_print_top_functions(FILE *out, const struct profile *profile,
                                 const struct metric *metric, size_t limit);

/* The causes of a metric's [untracked] memory, with their sizes; or "". The caller frees it. */
char *summary_untracked(const struct profile *profile, const struct metric *metric);

/* The peak, if the profile leads with what remains in use, and that is much less; or NULL. */
const struct metric *summary_towering_peak(const struct profile *profile);

#endif
