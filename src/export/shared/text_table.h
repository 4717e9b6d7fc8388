/* Tables of functions for a terminal. */
#ifndef WICK_EXPORT_SHARED_TEXT_TABLE_H
#define WICK_EXPORT_SHARED_TEXT_TABLE_H

#include "profile/function_table.h"

#include <stdio.h>

/* Prints a heading and the first rows, up to limit. */
void text_table_print_rows(FILE *out, const struct metric *metric,
                           const struct function_table *table, size_t limit);

/* The same, and then how many rows were left out. */
void text_table_print(FILE *out, const struct metric *metric, const struct function_table *table,
                      size_t limit);

#endif
