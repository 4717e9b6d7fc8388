/* The files that -o names, for commands that write them at their end. */
#ifndef WICK_TOOLS_OUTPUT_PATHS_H
#define WICK_TOOLS_OUTPUT_PATHS_H

#include "common/option_table.h"

#include <limits.h>

struct output_paths {
    char items[TEXT_LIST_MAX][PATH_MAX];
    int count;
};

/* Expands %p and %t in each pattern, and has check say whether the file can be written. */
int output_paths_resolve(struct output_paths *paths, const struct text_list *patterns,
                         int (*check)(const char *path, struct error *error), struct error *error);

#endif
