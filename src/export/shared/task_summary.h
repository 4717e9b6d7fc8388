/* The time of suspended tasks, by the program's own line that awaits, with idle tasks apart. */
#ifndef WICK_EXPORT_SHARED_TASK_SUMMARY_H
#define WICK_EXPORT_SHARED_TASK_SUMMARY_H

#include "profile/profile.h"

#include <stdio.h>

/* Returns false, and prints nothing, for any other metric. The limit is of the rows of waiting
 * tasks, and idle ones get a third of it. */
bool task_summary_print(FILE *out, const struct profile *profile, const struct metric *metric,
                        size_t limit);

#endif
