/* A script's text in UTF-8, with the measures that V8 and source maps use: offsets and columns
 * count UTF-16 units, and lines and columns start at 0. */
#ifndef WICK_SYMBOLIZE_SCRIPT_TEXT_H
#define WICK_SYMBOLIZE_SCRIPT_TEXT_H

#include "util/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct text_position {
    uint32_t line, column;
};

struct text_place {
    uint32_t byte, offset;
    struct text_position position;
};

struct script_text {
    char *bytes; /* with a NUL after them; or NULL if the text cannot be had */
    size_t size;
    VECTOR(struct text_place) marks; /* a few hundred bytes apart, as far as they were needed */
};

static inline int compare_positions(struct text_position a, struct text_position b)
{
    return a.line != b.line ? (a.line > b.line) - (a.line < b.line)
                            : (a.column > b.column) - (a.column < b.column);
}

/* Each gives the first place that is not before what it is asked for, or the text's end. */
struct text_place script_text_at_byte(struct script_text *text, uint32_t byte);
struct text_place script_text_at_offset(struct script_text *text, uint32_t offset);
struct text_place script_text_at_position(struct script_text *text, struct text_position position);

/* Whether a text that ran has its code on the same lines as the file that it was made from, as when
 * it was only wrapped, or its types were blanked out. */
bool script_text_keeps_lines(const struct script_text *ran, const struct script_text *file);

void script_text_free(struct script_text *text);

#endif
