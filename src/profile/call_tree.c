#include "profile/call_tree.h"

#include "profile/names.h"

struct placement {
    node_id top; /* the origin's node, under which this holds */
    node_id node;
};

struct builder {
    struct call_tree *tree;
    const struct profile *profile;
    const struct metric *metric;
    struct call_tree_options options;
    struct identity *identities;
    uint32_t *frame_names;
    struct placement *placements; /* by stack */
    VECTOR(stack_id) unplaced;
};

struct call_tree *call_tree_new(void)
{
    struct call_tree *tree = XCNEW(struct call_tree);
    tree->nodes = TABLE_MAP(struct call_node, first_child);
    string_table_intern(&tree->names, "", 0);
    table_intern(&tree->nodes, &(struct call_node){0});
    return tree;
}

void call_tree_free(struct call_tree *tree)
{
    table_clear(&tree->nodes);
    string_table_free(&tree->names);
    free(tree);
}

/* Frees the name. In collapsed stacks ';' ends a frame, and spaces around one mean nothing. */
static uint32_t take_name(struct builder *builder, char *name)
{
    const char *start = name, *end = name + strlen(name);
    if (builder->options.collapsed) {
        for (char *c = name; (c = strchr(c, ';'));)
            *c = ':';
        start += strspn(start, " ");
        while (end > start && end[-1] == ' ')
            end--;
    }
    uint32_t id = start < end ? string_table_intern(&builder->tree->names, start, end - start)
                              : string_table_intern(&builder->tree->names, NAME_UNKNOWN,
                                                    strlen(NAME_UNKNOWN));
    free(name);
    return id;
}

static node_id add_child(struct builder *builder, node_id parent, uint32_t name, frame_id frame)
{
    const char *text = builder->tree->names.strings.items[name];
    if (builder->options.collapsed && !parent && name_starts_comment(text))
        name = take_name(builder, concat("\\x23", text + 1, NULL));
    struct call_node node = {.parent = parent, .name = name, .frame = frame};
    return table_intern(&builder->tree->nodes, &node);
}

static node_id add_frame(struct builder *builder, node_id parent, frame_id frame)
{
    uint32_t *name = &builder->frame_names[frame];
    if (!*name)
        *name = take_name(builder, name_of_frame(builder->profile, builder->identities, frame,
                                                 builder->options.lines));
    node_id id = add_child(builder, parent, *name, frame);
    struct call_node *node = call_tree_node(builder->tree, id);
    bool is_suspended = profile_frame(builder->profile, frame)->flags & FRAME_SUSPENDED;
    node->has_suspended |= is_suspended;
    node->has_running |= !is_suspended;
    return id;
}

static node_id add_origin(struct builder *builder, origin_id origin)
{
    node_id node = 0;
    string_id program = profile_origin(builder->profile, origin)->program;
    if (program)
        node =
            add_child(builder, 0, take_name(builder, name_of_string(builder->profile, program)), 0);
    char *thread = builder->options.threads ? name_of_thread(builder->profile, origin) : NULL;
    return thread ? add_child(builder, node, take_name(builder, thread), 0) : node;
}

static node_id add_stack(struct builder *builder, node_id top, stack_id stack)
{
    struct placement *placements = builder->placements;
    for (; stack && (!placements[stack].node || placements[stack].top != top);
         stack = profile_stack(builder->profile, stack)->caller)
        vector_push(&builder->unplaced, stack);
    node_id node = stack ? placements[stack].node : top;
    while (builder->unplaced.count) {
        stack = builder->unplaced.items[--builder->unplaced.count];
        node = add_frame(builder, node, profile_stack(builder->profile, stack)->frame);
        placements[stack] = (struct placement){top, node};
    }
    return node ? node : add_frame(builder, 0, 0);
}

/* Takes the samples top by top, so that each stack is placed once under each. */
static void add_samples(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    const struct metric *metric = builder->metric;
    node_id *tops = XNEWVEC(node_id, profile->origins.count);
    for (origin_id origin = 0; origin < profile->origins.count; origin++)
        tops[origin] = add_origin(builder, origin);

    uint32_t top_count = builder->tree->nodes.count;
    uint32_t *first = XCNEWVEC(uint32_t, top_count); /* these two hold an index plus one */
    uint32_t *next = XNEWVEC(uint32_t, metric->samples.count);
    for (uint32_t i = metric->samples.count; i-- > 0;) {
        node_id top = tops[metric_sample(metric, i)->origin];
        next[i] = first[top];
        first[top] = i + 1;
    }
    for (node_id top = 0; top < top_count; top++) {
        for (uint32_t i = first[top]; i; i = next[i - 1]) {
            const struct sample *sample = metric_sample(metric, i - 1);
            node_id node = add_stack(builder, top, sample->stack);
            call_tree_node(builder->tree, node)->self += sample->value;
        }
    }
    free(tops);
    free(first);
    free(next);
}

static int compare_names(const void *a, const void *b, void *tree)
{
    return strcmp(call_tree_name(tree, *(const node_id *)a),
                  call_tree_name(tree, *(const node_id *)b));
}

static void sort_children(struct call_tree *tree)
{
    VECTOR(node_id) children = {0};
    for (node_id parent = 0; parent < tree->nodes.count; parent++) {
        node_id *link = &call_tree_node(tree, parent)->first_child;
        children.count = 0;
        for (node_id child = *link; child; child = call_tree_node(tree, child)->next_sibling)
            vector_push(&children, child);
        if (children.count > 1)
            qsort_r(children.items, children.count, sizeof(node_id), compare_names, tree);
        vector_each (child, &children) {
            *link = *child;
            link = &call_tree_node(tree, *child)->next_sibling;
        }
        *link = 0;
    }
    vector_free(&children);
}

static void link_and_sum(struct call_tree *tree)
{
    for (node_id id = 0; id < tree->nodes.count; id++) {
        struct call_node *node = call_tree_node(tree, id);
        node->first_child = 0;
        node->total = node->self;
    }
    for (node_id id = tree->nodes.count - 1; id > 0; id--) {
        struct call_node *node = call_tree_node(tree, id);
        struct call_node *parent = call_tree_node(tree, node->parent);
        parent->total += node->total;
        node->next_sibling = parent->first_child;
        parent->first_child = id;
    }
    sort_children(tree);
}

void call_tree_add(struct call_tree *tree, const struct profile *profile,
                   const struct metric *metric, struct call_tree_options options)
{
    struct builder builder = {
        .tree = tree,
        .profile = profile,
        .metric = metric,
        .options = options,
        .identities = identities_of(profile, IN_STACK, NULL),
        .frame_names = XCNEWVEC(uint32_t, profile->frames.count),
        .placements = XCNEWVEC(struct placement, profile->stacks.count),
    };
    add_samples(&builder);
    free(builder.identities);
    free(builder.frame_names);
    free(builder.placements);
    vector_free(&builder.unplaced);
    link_and_sum(tree);
}

node_id call_tree_next(const struct call_tree *tree, node_id id)
{
    const struct call_node *node = call_tree_node(tree, id);
    if (node->first_child)
        return node->first_child;
    while (node->name && !node->next_sibling)
        node = call_tree_node(tree, node->parent);
    return node->next_sibling;
}
