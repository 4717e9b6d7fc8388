/* Views of some functions, for a terminal. Each takes an array of flags by function id. */
#ifndef WICK_EXPORT_VIEWS_VIEWS_H
#define WICK_EXPORT_VIEWS_VIEWS_H

#include "profile/function_table.h"

#include <stdio.h>

/* The functions themselves, and then their direct callers or callees. */
void print_related_functions(FILE *out, const struct profile *profile, const bool *chosen,
                             enum relation relation, size_t limit);

/* Their source with self and total by line. A file that is not where the profile says is looked
 * for in source_directory, if that is not NULL. Returns false if no sample has a line in them. */
bool print_annotated_source(FILE *out, const struct profile *profile, const bool *chosen,
                            const char *source_directory);

#endif
