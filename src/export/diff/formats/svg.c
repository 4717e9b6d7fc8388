/* The differential flame graph in SVG. */
#include "export/export.h"

#include "common/macros.h"
#include "export/diff/diff_tree.h"
#include "export/diff/wording.h"
#include "export/shared/flame_svg.h"

enum style { STYLE_GREW, STYLE_SHRANK, STYLE_SAME, STYLE_GONE };

static const struct svg_key legend[] = {
    [STYLE_GREW] = {"own time grew", 0xf5955c},
    [STYLE_SHRANK] = {"own time shrank", 0x7fb8ee},
    [STYLE_SAME] = {"no change beyond noise", 0xd4d4d4},
    [STYLE_GONE] = {"only in base", 0xf3f3f3},
};

struct picture {
    const struct comparison *comparison;
    struct diff_tree diff;
    const struct finding **findings; /* by function */
};

/* A frame is as wide as in head, plus what vanished below it. */
static void set_widths(const struct diff_tree *diff)
{
    for (node_id id = 0; id < diff->tree->nodes.count; id++)
        call_tree_node(diff->tree, id)->total =
            diff->sides[diff->sides[HEAD][id].total ? HEAD : BASE][id].self;
    for (node_id id = diff->tree->nodes.count - 1; id > 0; id--) {
        const struct call_node *node = call_tree_node(diff->tree, id);
        call_tree_node(diff->tree, node->parent)->total += node->total;
    }
}

static enum style style_of(const struct finding *finding, struct tally base, struct tally head)
{
    enum trend trend = finding ? finding->trend : TREND_UNCHANGED;
    if (!head.total)
        return STYLE_GONE;
    if ((trend == TREND_REGRESSED || trend == TREND_GREW) && head.self > base.self)
        return STYLE_GREW;
    return trend == TREND_SHRANK && head.self < base.self ? STYLE_SHRANK : STYLE_SAME;
}

static struct svg_paint paint_node(const void *context, node_id id)
{
    const struct picture *picture = context;
    const struct profile *profile = picture->comparison->matched.profile;
    frame_id frame = call_tree_node(picture->diff.tree, id)->frame;
    const struct finding *finding = !id ? &picture->comparison->total
                                    : frame
                                        ? picture->findings[profile_frame(profile, frame)->function]
                                        : NULL;
    struct tally base = picture->diff.sides[BASE][id], head = picture->diff.sides[HEAD][id];
    enum style style = id ? style_of(finding, base, head)
                          : style_of(finding, (struct tally){base.total, base.total},
                                     (struct tally){head.total, head.total});
    struct svg_paint paint = {.fill = legend[style].fill, .is_italic = style == STYLE_GONE};
    int length = snprintf(paint.detail, sizeof paint.detail, "%s → %s",
                          words_of_amount(profile, base.total).text,
                          words_of_amount(profile, head.total).text);
    if (finding && finding->trend != TREND_UNJUDGED) {
        struct finding_words words = words_of_finding(picture->comparison, finding);
        snprintf(paint.detail + length, sizeof paint.detail - length, "; %s %s: %s",
                 id ? "own time in all calls" : "total", words.trend, words.interval.text);
    }
    return paint;
}

int diff_write_svg(FILE *out, const struct comparison *comparison,
                   const struct export_options *options, struct error *error)
{
    const struct profile *profile = comparison->matched.profile;
    struct picture picture = {
        comparison,
        diff_tree_of(&comparison->matched, (struct call_tree_options){.threads = options->threads,
                                                                      .lines = options->lines}),
        XCNEWVEC(const struct finding *, profile->functions.count),
    };
    vector_each (finding, &comparison->functions)
        picture.findings[finding->function] = finding;
    set_widths(&picture.diff);

    char *headline = headline_of(comparison);
    char *subtitle = concat(words_of_method(comparison).text, ": ",
                            profile_string(profile, profile->command), NULL);
    svg_draw(out, &(struct svg_graph){picture.diff.tree, headline, subtitle, legend,
                                      COUNT_OF(legend), paint_node, &picture});
    free(headline);
    free(subtitle);
    free(picture.findings);
    diff_tree_free(&picture.diff);
    return 0;
}
