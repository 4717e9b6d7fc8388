/* Builds one compressed block of a page, in the form that profile/html_layout.h describes. */
#ifndef WICK_EXPORT_FORMATS_HTML_BLOCK_H
#define WICK_EXPORT_FORMATS_HTML_BLOCK_H

#include "common/error.h"
#include "profile/html_layout.h"

#include <stdio.h>

/* All zero is empty. */
struct html_block {
    VECTOR(unsigned char) bytes;
};

/* The strings of more, which may be NULL, are numbered after the others. */
void html_block_add_strings(struct html_block *block, const struct string_table *strings,
                            const struct string_table *more);
void html_block_add_table(struct html_block *block, const struct html_layout *layout,
                          const void *rows, size_t count);

/* Writes the element that opens with start, an HTML_BLOCK_START(), and empties the block. */
int html_block_write(struct html_block *block, const char *start, int version, FILE *out,
                     struct error *error);

#endif
