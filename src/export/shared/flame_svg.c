#include "export/shared/flame_svg.h"

#include "common/macros.h"
#include "util/text.h"

#include <ctype.h>

/* In pixels. */
enum { WIDTH = 1200, MARGIN = 10, ROW_HEIGHT = 17, GRAPH_TOP = 76, PADDING = 3, SWATCH = 12 };
#define GRAPH_WIDTH (WIDTH - 2.0 * MARGIN)
#define COLUMN_WIDTH 7.25 /* of a 12-pixel monospace font */
#define TITLE_COLUMN_WIDTH 9.7
#define MIN_FRAME_WIDTH 0.2
#define MIN_LABEL_COLUMNS 3

struct box {
    node_id node;
    uint32_t row;
    double x, width;
};

struct layout {
    VECTOR(struct box) boxes; /* row by row */
    uint32_t rows;
};

static struct layout lay_out(const struct call_tree *tree)
{
    struct layout layout = {0};
    double scale = GRAPH_WIDTH / MAX(call_tree_node(tree, 0)->total, 1);
    vector_push(&layout.boxes, (struct box){0, 0, MARGIN, GRAPH_WIDTH});
    for (size_t i = 0; i < layout.boxes.count; i++) {
        struct box parent = layout.boxes.items[i];
        layout.rows = parent.row + 1;
        for (node_id id = call_tree_node(tree, parent.node)->first_child; id;) {
            const struct call_node *child = call_tree_node(tree, id);
            double width = child->total * scale;
            if (width >= MIN_FRAME_WIDTH)
                vector_push(&layout.boxes, (struct box){id, parent.row + 1, parent.x, width});
            parent.x += width;
            id = child->next_sibling;
        }
    }
    return layout;
}

static void put_text(FILE *out, const char *text)
{
    text_put_xml(out, text, strlen(text));
}

static void put_fitted(FILE *out, const char *text, size_t columns)
{
    bool fits = !text[text_fit(text, columns)];
    text_put_xml(out, text, text_fit(text, columns - !fits));
    fputs(fits ? "" : "…", out);
}

/* Where a qualified name does not fit, its end says the most: "…HashMap.get". */
static void put_label(FILE *out, const char *name, size_t columns)
{
    const char *shown = name, *qualified_end = name + strcspn(name, " (<[+-");
    for (const char *c = name + 1;
         c < qualified_end && shown[text_fit(shown, columns - (shown != name))]; c++)
        if (strchr(".:/", c[-1]) && isalpha((unsigned char)*c))
            shown = c;
    fputs(shown == name ? "" : "…", out);
    put_fitted(out, shown, columns - (shown != name));
}

static void draw_box(FILE *out, const struct svg_graph *graph, const struct box *box)
{
    struct svg_paint paint = graph->paint(graph->context, box->node);
    const char *name = box->node ? call_tree_name(graph->tree, box->node) : "all";
    uint32_t y = GRAPH_TOP + box->row * ROW_HEIGHT;
    fputs("<g><title>", out);
    put_text(out, name);
    fputs(" (", out);
    put_text(out, paint.detail);
    double gap = MIN(0.6, box->width / 4);
    fprintf(out, ")</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"#%06x\"/>",
            box->x, y, box->width - gap, ROW_HEIGHT - 1, paint.fill);
    double columns = (box->width - 2 * PADDING) / COLUMN_WIDTH;
    if (columns >= MIN_LABEL_COLUMNS) {
        fprintf(out, "<text x=\"%.1f\" y=\"%u\"%s>", box->x + PADDING, y + 12,
                paint.is_italic ? " font-style=\"italic\"" : "");
        put_label(out, name, columns);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static void draw_heading(FILE *out, const struct svg_graph *graph)
{
    fprintf(out, "<text x=\"%d\" y=\"24\" font-size=\"16\" font-weight=\"bold\">", MARGIN);
    put_fitted(out, graph->title, GRAPH_WIDTH / TITLE_COLUMN_WIDTH);
    fprintf(out, "</text>\n<text x=\"%d\" y=\"44\">", MARGIN);
    put_fitted(out, graph->subtitle, GRAPH_WIDTH / COLUMN_WIDTH);
    fputs("</text>\n", out);

    double x = MARGIN;
    for (const struct svg_key *key = graph->legend; key < graph->legend + graph->legend_count;
         key++) {
        fprintf(out, "<rect x=\"%.0f\" y=\"55\" width=\"%d\" height=\"%d\" fill=\"#%06x\"/>", x,
                SWATCH, SWATCH, key->fill);
        x += SWATCH + PADDING;
        fprintf(out, "<text x=\"%.0f\" y=\"65\">", x);
        put_text(out, key->label);
        fputs("</text>\n", out);
        x += (strlen(key->label) + 2) * COLUMN_WIDTH;
    }
}

void svg_draw(FILE *out, const struct svg_graph *graph)
{
    struct layout layout = lay_out(graph->tree);
    uint32_t height = GRAPH_TOP + layout.rows * ROW_HEIGHT + MARGIN;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
            "viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"12\" fill=\"#1a1a1a\">\n"
            "<style>g:hover rect { stroke: #1a1a1a }</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#ffffff\"/>\n",
            WIDTH, height, WIDTH, height);
    draw_heading(out, graph);
    vector_each (box, &layout.boxes)
        draw_box(out, graph, box);
    fputs("</svg>\n", out);
    vector_free(&layout.boxes);
}
