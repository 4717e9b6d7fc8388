/* How a page stores its profile. Pages of every earlier version must stay readable, so a change
 * here needs a new HTML_VERSION. The page's own script reads the same layout.
 *
 *   <script id="wick-profile" type="text/plain" data-version="3" data-size="BYTES">
 *   the base64 of a zlib stream that inflates to BYTES
 *   </script>
 *
 * Those bytes are the count of strings, the strings with a NUL after each, and then the tables of
 * html_layouts in order. A table is its count of rows followed by one column after another. A
 * number is a zigzag LEB128 varint of 64 bits. Row 0 is stored like any other.
 *
 * After the samples of the first metric come the table of metrics, the samples of each other one,
 * and the figures, whose values are the bits of doubles. Version 2 has no figures. Version 1 has
 * none of the three, and its frames lack their last column. */
#ifndef WICK_PROFILE_HTML_LAYOUT_H
#define WICK_PROFILE_HTML_LAYOUT_H

#include "profile/profile.h"

#define HTML_VERSION 3
#define HTML_SIGNATURE "<meta name=\"generator\" content=\"wick\""
#define HTML_BLOCK_START(id) "<script id=\"" id "\" type=\"text/plain\""
#define HTML_PROFILE_START HTML_BLOCK_START("wick-profile")

#define HTML_MAX_COLUMNS 8

enum html_table {
    HTML_NUMBER, /* for a column that is no id */
    HTML_STRINGS,
    HTML_HEADER, /* the first table: one row */
    HTML_NOTES,
    HTML_MODULES,
    HTML_FUNCTIONS,
    HTML_FRAMES,
    HTML_STACKS,
    HTML_LABELS,
    HTML_ORIGINS,
    HTML_SAMPLES,
    HTML_METRICS,
    HTML_FIGURES,
    HTML_TABLE_COUNT,
};

/* A field of 4 (unsigned) or 8 bytes. */
struct html_column {
    uint16_t offset, size;
    enum html_table target; /* what its ids refer to */
    bool delta;             /* stored as the difference from the row before */
};

struct html_layout {
    size_t row_size;
    struct html_column columns[HTML_MAX_COLUMNS + 1]; /* ends at one of size 0 */
};

#define HTML_COLUMN(type, field, ...)                                                \
    {                                                                                \
        offsetof(struct type, field), sizeof(((struct type *)0)->field), __VA_ARGS__ \
    }
#define HTML_PLAIN(type, field, target) HTML_COLUMN(type, field, target, false)
#define HTML_DELTA(type, field, target) HTML_COLUMN(type, field, target, true)

extern const struct html_layout html_layouts[HTML_TABLE_COUNT];

#endif
