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

/* Whether the output is one of the inputs, by any name. An input "-" is stdin. */
bool output_replaces_input(const char *output, char *const *inputs, int count);

/* Fails with the message for an output that would hold less than that input. */
int output_refuse_replacing(const char *output, struct error *error);

#endif
