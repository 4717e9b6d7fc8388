/* Views for a terminal. Those of some functions take an array of flags by function id. */
#ifndef WICK_EXPORT_VIEWS_VIEWS_H
#define WICK_EXPORT_VIEWS_VIEWS_H

#include "common/error.h"
#include "profile/call_tree.h"
#include "profile/function_table.h"

#include <stdio.h>

/* The functions themselves, and then their direct callers or callees. */
void print_related_functions(FILE *out, const struct profile *profile, const struct metric *metric,
                             const bool *chosen, enum relation relation, size_t limit);

/* Their source with self and total by line. A file that is not where the profile says is looked
 * for in source_directory, if that is not NULL. Returns false if no sample has a line in them. */
bool print_annotated_source(FILE *out, const struct profile *profile, const struct metric *metric,
                            const bool *chosen, const char *source_directory);

/* Their machine code, with self and total by instruction. It is read from the binaries. */
int print_annotated_instructions(FILE *out, const struct profile *profile,
                                 const struct metric *metric, const bool *chosen,
                                 struct error *error);

/* Both print the heaviest, up to limit; 0 is their own choice. A stack is printed leaf first. */
void print_call_tree(FILE *out, const struct profile *profile, const struct metric *metric,
                     struct call_tree_options options, size_t limit);
void print_heaviest_stacks(FILE *out, const struct profile *profile, const struct metric *metric,
                           struct call_tree_options options, size_t limit);

#endif
