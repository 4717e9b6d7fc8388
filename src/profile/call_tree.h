/* Stacks as they are shown: program, thread and frames, merged by name. Node 0 is the nameless
 * root, and a parent's id is below its children's. */
#ifndef WICK_PROFILE_CALL_TREE_H
#define WICK_PROFILE_CALL_TREE_H

#include "profile/profile.h"

typedef uint32_t node_id;

struct call_node {
    node_id parent;
    uint32_t name; /* in the tree's names */
    /* Not part of a node's identity: */
    node_id first_child, next_sibling; /* in order of name; 0 ends the list */
    frame_id frame; /* the first seen here, in the profile that added it; 0 for program or thread */
    bool has_suspended, has_running; /* among the frames that it merges */
    int64_t self, total;
};

struct call_tree {
    struct table nodes;
    struct string_table names;
};

struct call_tree_options {
    bool threads, lines;
    bool collapsed; /* names must not be taken for that format's syntax */
};

struct call_tree *call_tree_new(void);
void call_tree_free(struct call_tree *tree);

/* Adds the profile's values to the tree. Ids stay as they were, so to compare two profiles, add
 * one, note each node's values, and add the other. */
void call_tree_add(struct call_tree *tree, const struct profile *profile,
                   const struct metric *metric, struct call_tree_options options);

/* The node after this one, parents first, or 0 at the end. Needs no recursion. */
node_id call_tree_next(const struct call_tree *tree, node_id node);

static inline struct call_node *call_tree_node(const struct call_tree *tree, node_id node)
{
    return table_at(&tree->nodes, node);
}

static inline const char *call_tree_name(const struct call_tree *tree, node_id node)
{
    return tree->names.strings.items[call_tree_node(tree, node)->name];
}

#endif
