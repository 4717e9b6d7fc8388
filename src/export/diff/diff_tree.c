#include "export/diff/diff_tree.h"

struct diff_tree diff_tree_of(const struct matched *matched, struct call_tree_options options)
{
    struct diff_tree diff = {.tree = call_tree_new()};
    VECTOR(struct tally) base = {0};
    struct profile view = matched_side(matched, BASE);
    call_tree_add(diff.tree, &view, first_metric(&view), options);
    for (node_id id = 0; id < diff.tree->nodes.count; id++) {
        const struct call_node *node = call_tree_node(diff.tree, id);
        vector_push(&base, (struct tally){node->self, node->total});
    }

    view = matched_side(matched, HEAD);
    call_tree_add(diff.tree, &view, first_metric(&view), options);
    vector_extend(&base, diff.tree->nodes.count);
    diff.sides[BASE] = base.items;
    diff.sides[HEAD] = XNEWVEC(struct tally, base.count);
    for (node_id id = 0; id < base.count; id++) {
        const struct call_node *node = call_tree_node(diff.tree, id);
        diff.sides[HEAD][id] =
            (struct tally){node->self - base.items[id].self, node->total - base.items[id].total};
    }
    return diff;
}

void diff_tree_free(struct diff_tree *diff)
{
    call_tree_free(diff->tree);
    free(diff->sides[BASE]);
    free(diff->sides[HEAD]);
}
