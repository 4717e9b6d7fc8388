/* Draws a call tree as a flame graph in SVG, with no script. The root is at the top, so the first
 * screen shows it however deep the stacks are. The caller chooses colours and tooltips. */
#ifndef WICK_EXPORT_SHARED_FLAME_SVG_H
#define WICK_EXPORT_SHARED_FLAME_SVG_H

#include "profile/call_tree.h"

#include <stdio.h>

/* Colours are 0xRRGGBB, and light enough for dark text. All text must be printable. */
struct svg_paint {
    uint32_t fill;
    bool is_italic;
    char detail[256]; /* follows the frame's name in its tooltip */
};

struct svg_key {
    const char *label;
    uint32_t fill;
};

struct svg_graph {
    const struct call_tree *tree; /* a frame is as wide as its node's total */
    const char *title, *subtitle;
    const struct svg_key *legend;
    size_t legend_count;
    /* Called for each node that is wide enough to draw, the root too. */
    struct svg_paint (*paint)(const void *context, node_id node);
    const void *context;
};

void svg_draw(FILE *out, const struct svg_graph *graph);

#endif
