/* Node's and Python's names hold their script's path, which differs between two checkouts. */
#ifndef WICK_COMPARE_SCRIPT_FOLDERS_H
#define WICK_COMPARE_SCRIPT_FOLDERS_H

#include "compare/runs.h"

enum { LONGEST_SEARCHED_NAME = 4096 }; /* a regular expression can take quadratic time */

/* Cuts each path in place to the fewest folders that tell it from its namesakes on one side. */
void script_folders_shorten(char **names, double (*weights)[SIDES], size_t count);

#endif
