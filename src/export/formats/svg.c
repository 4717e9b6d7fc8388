/* A flame graph in SVG, coloured by the kind of code. */
#include "export/export.h"

#include "export/shared/flame_svg.h"
#include "export/shared/quantity.h"
#include "export/shared/summary.h"
#include "profile/languages.h"

enum { STYLE_INLINED = FUNCTION_KIND_COUNT, STYLE_ORIGIN, STYLE_COUNT };

static struct svg_key key_of_style(uint32_t style)
{
    if (style == STYLE_INLINED)
        return (struct svg_key){"Inlined", 0xfaecc4};
    if (style == STYLE_ORIGIN)
        return (struct svg_key){"Program or thread", 0xdde3ea};
    return (struct svg_key){language_of_kind(style)->name, language_of_kind(style)->color};
}

struct picture {
    const struct profile *profile;
    const struct metric *metric;
    const struct call_tree *tree;
};

static const struct frame *frame_of(const struct picture *picture, node_id node)
{
    return profile_frame(picture->profile, call_tree_node(picture->tree, node)->frame);
}

static uint32_t style_of(const struct picture *picture, node_id node)
{
    const struct frame *frame = frame_of(picture, node);
    uint32_t kind = profile_function(picture->profile, frame->function)->kind;
    if (!call_tree_node(picture->tree, node)->frame)
        return STYLE_ORIGIN;
    return kind == FUNCTION_NATIVE && frame->flags & FRAME_INLINED ? STYLE_INLINED : kind;
}

/* Neighbours are easier to tell apart, and a function keeps its shade from graph to graph. */
static uint32_t lighten_by_name(uint32_t fill, const char *name)
{
    uint32_t percent = hash_bytes(name, strlen(name)) % 28, shade = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        uint32_t channel = fill >> shift & 0xff;
        shade |= (channel + (0xff - channel) * percent / 100) << shift;
    }
    return shade;
}

static struct svg_paint paint_node(const void *context, node_id id)
{
    const struct picture *picture = context;
    const struct metric *metric = picture->metric;
    const struct call_node *node = call_tree_node(picture->tree, id);
    struct svg_paint paint = {
        .fill = lighten_by_name(key_of_style(style_of(picture, id)).fill,
                                call_tree_name(picture->tree, id)),
        .is_italic = frame_of(picture, id)->flags & FRAME_INLINED,
    };
    snprintf(paint.detail, sizeof paint.detail, "%s%s%s, %s; self %s%s",
             quantity_of(metric, node->total).text, metric->unit == UNIT_NANOSECONDS ? "" : " ",
             metric->unit == UNIT_NANOSECONDS ? "" : quantity_unit(metric),
             quantity_share(node->total, call_tree_node(picture->tree, 0)->total).text,
             quantity_of(metric, node->self).text, paint.is_italic ? "; inlined" : "");
    return paint;
}

static size_t fill_legend(const struct picture *picture, struct svg_key legend[STYLE_COUNT])
{
    bool is_used[STYLE_COUNT] = {0};
    for (node_id node = 1; node < picture->tree->nodes.count; node++)
        is_used[style_of(picture, node)] = true;
    size_t count = 0;
    for (int style = 0; style < STYLE_COUNT; style++)
        if (is_used[style])
            legend[count++] = key_of_style(style);
    return count > 1 ? count : 0;
}

int svg_write(FILE *out, const struct profile *profile, const struct export_options *options,
              struct error *error)
{
    const struct metric *metric = first_metric(profile);
    struct call_tree *tree = call_tree_new();
    call_tree_add(tree, profile, metric,
                  (struct call_tree_options){.threads = options->threads, .lines = options->lines});
    struct picture picture = {profile, metric, tree};
    struct svg_key legend[STYLE_COUNT];
    char *title = summary_title(profile), *totals = summary_totals(profile, metric);
    svg_draw(out, &(struct svg_graph){tree, *title ? title : "Flame graph", totals, legend,
                                      fill_legend(&picture, legend), paint_node, &picture});
    free(title);
    free(totals);
    call_tree_free(tree);
    return 0;
}
