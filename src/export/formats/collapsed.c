/* Collapsed stacks: "program;root;...;leaf COUNT" lines in byte order, counting whole intervals. */
#include "export/export.h"

#include "profile/call_tree.h"
#include "util/rounding.h"

#include <inttypes.h>

/* A node's own line, or all of its callees' lines. They sort apart: "a 1", "a.b 1", "a;c 1". */
struct pending {
    node_id node;
    bool callees;
    size_t prefix_length;
};

struct writer {
    struct call_tree *tree;
    VECTOR(struct pending) pending; /* the next to write is last */
    VECTOR(char) line;
};

/* Turns each node's self into a count, keeping the sums of subtrees and of functions. */
static void count_intervals(struct call_tree *tree, int64_t interval)
{
    int64_t *values = XNEWVEC(int64_t, tree->nodes.count);
    uint32_t *groups = XNEWVEC(uint32_t, tree->nodes.count);
    /* Not the names' ids, which would make counts depend on the order that samples came in. */
    uint32_t *group_of_name = XCNEWVEC(uint32_t, tree->names.strings.count);
    size_t count = 0;
    for (node_id id = 0; (id = call_tree_next(tree, id));) {
        const struct call_node *node = call_tree_node(tree, id);
        if (!node->self)
            continue;
        if (!group_of_name[node->name])
            group_of_name[node->name] = count + 1;
        values[count] = node->self;
        groups[count++] = group_of_name[node->name];
    }
    round_together(values, groups, count, interval);
    count = 0;
    for (node_id node = 0; (node = call_tree_next(tree, node));)
        if (call_tree_node(tree, node)->self)
            call_tree_node(tree, node)->self = values[count++];
    free(values);
    free(groups);
    free(group_of_name);
}

enum { ENDING_SIZE = 24 };

static size_t format_ending(char ending[ENDING_SIZE], const struct call_tree *tree,
                            const struct pending *item)
{
    if (item->callees)
        return stpcpy(ending, ";") - ending;
    return sprintf(ending, " %" PRId64 "\n", call_tree_node(tree, item->node)->self);
}

static int compare_backwards(const void *a, const void *b, void *tree)
{
    const struct pending *items[] = {b, a};
    const char *names[] = {call_tree_name(tree, items[0]->node),
                           call_tree_name(tree, items[1]->node)};
    for (; *names[0] && *names[0] == *names[1]; names[0]++)
        names[1]++;
    if (*names[0] && *names[1])
        return strcmp(names[0], names[1]);

    char rests[2][2 * ENDING_SIZE];
    for (int i = 0; i < 2; i++)
        format_ending(mempcpy(rests[i], names[i], strnlen(names[i], ENDING_SIZE)), tree, items[i]);
    return strcmp(rests[0], rests[1]);
}

static void push_children(struct writer *writer, node_id parent)
{
    size_t start = writer->pending.count;
    for (node_id id = call_tree_node(writer->tree, parent)->first_child; id;) {
        const struct call_node *child = call_tree_node(writer->tree, id);
        if (child->first_child)
            vector_push(&writer->pending, (struct pending){id, true, writer->line.count});
        if (child->self)
            vector_push(&writer->pending, (struct pending){id, false, writer->line.count});
        id = child->next_sibling;
    }
    if (writer->pending.count > start + 1)
        qsort_r(writer->pending.items + start, writer->pending.count - start,
                sizeof(struct pending), compare_backwards, writer->tree);
}

static void extend_line(struct writer *writer, const struct pending *item)
{
    const char *name = call_tree_name(writer->tree, item->node);
    vector_reserve(&writer->line, item->prefix_length + strlen(name) + ENDING_SIZE);
    char *end = stpcpy(writer->line.items + item->prefix_length, name);
    writer->line.count = end + format_ending(end, writer->tree, item) - writer->line.items;
}

int collapsed_write(FILE *out, const struct profile *profile, const struct export_options *options,
                    struct error *error)
{
    const struct metric *metric = first_metric(profile);
    struct writer writer = {.tree = call_tree_new()};
    call_tree_add(writer.tree, profile, metric,
                  (struct call_tree_options){options->threads, options->lines, .collapsed = true});
    count_intervals(writer.tree, metric->interval);

    push_children(&writer, 0);
    while (writer.pending.count) {
        struct pending item = writer.pending.items[--writer.pending.count];
        extend_line(&writer, &item);
        if (item.callees)
            push_children(&writer, item.node);
        else
            fwrite(writer.line.items, 1, writer.line.count, out);
    }
    call_tree_free(writer.tree);
    vector_free(&writer.pending);
    vector_free(&writer.line);
    return 0;
}
