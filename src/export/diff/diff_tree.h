/* One call tree with the typical run of each side. */
#ifndef WICK_EXPORT_DIFF_DIFF_TREE_H
#define WICK_EXPORT_DIFF_DIFF_TREE_H

#include "compare/matched.h"
#include "profile/call_tree.h"
#include "profile/stack_sums.h"

struct diff_tree {
    struct call_tree *tree;
    struct tally *sides[SIDES]; /* by node; the tree's own values are the sum of both */
};

struct diff_tree diff_tree_of(const struct matched *matched, struct call_tree_options options);
void diff_tree_free(struct diff_tree *diff);

#endif
