/* Tables of functions for a terminal or a .txt file. */
#ifndef WICK_EXPORT_TEXT_TABLE_H
#define WICK_EXPORT_TEXT_TABLE_H

#include "export/export.h"
#include "profile/function_table.h"

/* Prints a heading and the first rows, up to limit. */
void text_table_print(FILE *out, const struct profile *profile, const struct function_table *table,
                      size_t limit);

#endif
