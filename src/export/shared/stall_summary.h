/* The longest stalls of a profile, each with its moment and the program's own function. */
#ifndef WICK_EXPORT_SHARED_STALL_SUMMARY_H
#define WICK_EXPORT_SHARED_STALL_SUMMARY_H

#include "profile/stall_list.h"

#include <stdio.h>

/* Such as "render (app.js:12), running". It is printable, and the caller frees it. */
char *stall_describe(const struct profile *profile, const struct stall *stall);

/* Returns false, and prints nothing, if the profile has no stalls. */
bool stall_summary_print(FILE *out, const struct profile *profile);

#endif
