/* Tables of functions for a terminal or a .txt file. */
#ifndef WICK_EXPORT_TEXT_TABLE_H
#define WICK_EXPORT_TEXT_TABLE_H

#include "export/export.h"
#include "profile/function_table.h"

/* Prints a heading and the first rows, up to limit. */
void text_table_print(FILE *out, const struct profile *profile, const struct function_table *table,
                      size_t limit);

/* The summary, the notes and all functions. */
profile_writer text_table_write;

/* The functions in the order that the options ask for. */
struct function_table table_for_export(const struct profile *profile,
                                       const struct export_options *options);

#endif
