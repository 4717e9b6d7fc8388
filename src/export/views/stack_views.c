#include "export/views/views.h"

#include "common/macros.h"
#include "export/shared/quantity.h"
#include "profile/names.h"

enum { MAX_INDENT = 200 };

typedef VECTOR(node_id) node_list;

struct ranking {
    const struct call_tree *tree;
    bool by_self;
};

/* Among equals a parent comes first. */
static int compare_nodes(const void *a, const void *b, void *data)
{
    const struct ranking *ranking = data;
    node_id ids[] = {*(const node_id *)a, *(const node_id *)b};
    const struct call_node *left = call_tree_node(ranking->tree, ids[0]),
                           *right = call_tree_node(ranking->tree, ids[1]);
    int64_t difference = ranking->by_self ? right->self - left->self : right->total - left->total;
    return difference ? (difference > 0) - (difference < 0) : (ids[0] > ids[1]) - (ids[0] < ids[1]);
}

static node_list rank_nodes(struct ranking ranking)
{
    node_list nodes = {0};
    for (node_id id = 1; id < ranking.tree->nodes.count; id++)
        if (ranking.by_self ? call_tree_node(ranking.tree, id)->self
                            : call_tree_node(ranking.tree, id)->total)
            vector_push(&nodes, id);
    if (nodes.count)
        qsort_r(nodes.items, nodes.count, sizeof(node_id), compare_nodes, &ranking);
    return nodes;
}

static void print_amount(FILE *out, const struct metric *metric, int64_t value, int64_t total)
{
    fprintf(out, "%7s %*s  ", quantity_share(value, total).text,
            quantity_column_width(metric, total), quantity_of(metric, value).text);
}

static const char *mark_of(const struct call_tree *tree, node_id id)
{
    const struct call_node *node = call_tree_node(tree, id);
    return !node->has_suspended ? "" : node->has_running ? " [partly suspended]" : SUSPENDED_MARK;
}

static void print_rest(FILE *out, const node_list *nodes, size_t count)
{
    if (count < nodes->count)
        fprintf(out, "and %zu more\n", nodes->count - count);
}

/* Leaves each of the first nodes with those of its children that are among them, heaviest first. */
static void relink(struct call_tree *tree, const node_list *nodes, size_t count)
{
    for (node_id id = 0; id < tree->nodes.count; id++)
        call_tree_node(tree, id)->first_child = 0;
    while (count-- > 0) {
        struct call_node *node = call_tree_node(tree, nodes->items[count]),
                         *parent = call_tree_node(tree, node->parent);
        node->next_sibling = parent->first_child;
        parent->first_child = nodes->items[count];
    }
}

void print_call_tree(FILE *out, const struct profile *profile, const struct metric *metric,
                     struct call_tree_options options, size_t limit)
{
    enum { LEAST_SHARE = 200, USUAL_LIMIT = 300 };
    struct call_tree *tree = call_tree_new();
    call_tree_add(tree, profile, metric, options);
    int64_t total = call_tree_node(tree, 0)->total;
    node_list nodes = rank_nodes((struct ranking){tree, false});
    size_t count = MIN(nodes.count, limit ?: USUAL_LIMIT);
    while (!limit && count &&
           call_tree_node(tree, nodes.items[count - 1])->total < total / LEAST_SHARE)
        count--;
    relink(tree, &nodes, count);

    int width = quantity_column_width(metric, total), *indents = XCNEWVEC(int, tree->nodes.count);
    fprintf(out, "\n%7s %*s  %7s %*s  %s\n", "total%", width, "total", "self%", width, "self",
            "function");
    for (node_id id = 0; (id = call_tree_next(tree, id));) {
        const struct call_node *node = call_tree_node(tree, id);
        indents[id] = node->parent ? MIN(indents[node->parent] + 2, MAX_INDENT) : 0;
        print_amount(out, metric, node->total, total);
        print_amount(out, metric, node->self, total);
        fprintf(out, "%*s%s%s\n", indents[id], "", call_tree_name(tree, id), mark_of(tree, id));
    }
    print_rest(out, &nodes, count);
    free(indents);
    vector_free(&nodes);
    call_tree_free(tree);
}

void print_heaviest_stacks(FILE *out, const struct profile *profile, const struct metric *metric,
                           struct call_tree_options options, size_t limit)
{
    enum { USUAL_LIMIT = 10 };
    struct call_tree *tree = call_tree_new();
    call_tree_add(tree, profile, metric, options);
    int64_t total = call_tree_node(tree, 0)->total;
    node_list nodes = rank_nodes((struct ranking){tree, true});
    size_t count = MIN(nodes.count, limit ?: USUAL_LIMIT);
    for (size_t i = 0; i < count; i++) {
        node_id id = nodes.items[i];
        fputc('\n', out);
        print_amount(out, metric, call_tree_node(tree, id)->self, total);
        for (int indent = 0; id; id = call_tree_node(tree, id)->parent,
                 indent = quantity_column_width(metric, total) + 12)
            fprintf(out, "%*s%s%s\n", indent, "", call_tree_name(tree, id), mark_of(tree, id));
    }
    print_rest(out, &nodes, count);
    vector_free(&nodes);
    call_tree_free(tree);
}
