/* Filters the runs of a comparison, so that a name means the same function on both sides. Base's
 * functions get the lines that they have in head, and a filter takes the names that a verdict
 * shows. */
#ifndef WICK_COMPARE_RUNS_FILTER_H
#define WICK_COMPARE_RUNS_FILTER_H

#include "compare/runs.h"

/* Makes a copy with the samples that a filter without times keeps. All runs are filtered as one, so
 * that a pattern means the same in each. It is an error if nothing is left of some run. */
int runs_filter(const struct runs *runs, const struct filter *filter, struct runs *kept,
                struct error *error);

/* Calls tell for each pattern of functions that matches none. */
void runs_list_unmatched(const struct runs *runs, const struct filter *filter,
                         void (*tell)(const char *option, const char *pattern));

#endif
