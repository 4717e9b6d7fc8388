/* V8's .cpuprofile: the Profiler.Profile of the DevTools protocol. Times are microseconds. */
#include "import/formats/json/readers.h"

#include "common/macros.h"
#include "import/limits.h"

struct node {
    int64_t id;
    const json_t *stored;
    uint32_t parent; /* its index plus one, or 0 */
    uint32_t depth;  /* plus one, once it has its stack */
    stack_id stack;
};

static struct node *find_node(const struct table *nodes, const json_t *id)
{
    return table_find(nodes, &(int64_t){json_whole(id)});
}

/* A node names its children, or its parent. */
static int link_nodes(struct table *nodes, struct error *error)
{
    struct node *first = nodes->items;
    for (uint32_t i = 0; i < nodes->count; i++) {
        const struct node *parent = find_node(nodes, json_object_get(first[i].stored, "parent"));
        if (parent)
            first[i].parent = parent - first + 1;
        const json_t *children = json_object_get(first[i].stored, "children");
        for (size_t j = 0; j < json_array_size(children); j++) {
            struct node *child = find_node(nodes, json_array_get(children, j));
            if (!child)
                return fail(error, "a node has a child that the profile lacks");
            child->parent = i + 1;
        }
    }
    return 0;
}

/* V8 has these stand for the time in which no script runs. */
static enum function_kind kind_of(const char *name)
{
    if (strcmp(name, "(idle)") == 0 || strcmp(name, "(program)") == 0)
        return FUNCTION_NATIVE;
    return strcmp(name, "(garbage collector)") == 0 ? FUNCTION_GC : FUNCTION_JAVASCRIPT;
}

static stack_id push_node(struct builder *builder, stack_id caller, const struct node *node)
{
    const json_t *call = json_object_get(node->stored, "callFrame");
    const char *name = json_text_at(call, "functionName") ?: "",
               *url = json_text_at(call, "url") ?: "";
    if (!node->parent && strcmp(name, "(root)") == 0)
        return caller;
    url += strncmp(url, "file://", strlen("file://")) == 0 ? strlen("file://") : 0;
    int64_t line = json_whole(json_object_get(call, "lineNumber")); /* from 0 */
    struct named_frame frame = {*name ? name : ANONYMOUS_FUNCTION, url, url, kind_of(name),
                                .start_line = MIN(line, INT32_MAX) + 1};
    return profile_add_stack(builder->profile, caller, builder_frame(builder, frame));
}

static int build_stacks(struct builder *builder, struct table *nodes, struct error *error)
{
    VECTOR(struct node *) path = {0};
    int status = 0;
    for (uint32_t i = 0; i < nodes->count && status == 0; i++) {
        struct node *node = table_at(nodes, i);
        for (; node && !node->depth && path.count <= nodes->count;
             node = node->parent ? table_at(nodes, node->parent - 1) : NULL)
            vector_push(&path, node);
        if (path.count > nodes->count)
            status = fail(error, "a node is its own ancestor");
        while (path.count && status == 0) {
            struct node *child = path.items[--path.count];
            child->stack = push_node(builder, node ? node->stack : 0, child);
            child->depth = (node ? node->depth : 0) + 1;
            status = limit_check_stack(builder->profile, child->depth, error);
            node = child;
        }
    }
    vector_free(&path);
    return status;
}

static int read_samples(struct builder *builder, const struct table *nodes, const json_t *document,
                        struct error *error)
{
    const json_t *samples = json_object_get(document, "samples"),
                 *deltas = json_object_get(document, "timeDeltas");
    if (json_array_size(samples) != json_array_size(deltas))
        return fail(error, "'samples' and 'timeDeltas' differ in length");
    /* A step back is made up for by those after it. */
    double now_us = 0, reached_us = 0;
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const struct node *node = find_node(nodes, json_array_get(samples, i));
        now_us += json_number_value(json_array_get(deltas, i));
        if (!node || now_us > 1e15)
            return fail(error, "a sample has a node that the profile lacks, or an absurd time");
        double step_us = MAX(now_us - reached_us, 0);
        struct sample sample = {node->stack, 0, (int64_t)(reached_us * NS_PER_US),
                                (int64_t)(step_us * NS_PER_US), 1};
        reached_us += step_us;
        if (builder_add(builder, (struct measure){"wall", UNIT_NANOSECONDS, NS_PER_US}, sample,
                        error) < 0)
            return -1;
    }
    builder->profile->duration_ns = (int64_t)(reached_us * NS_PER_US);
    return 0;
}

static int read_hits(struct builder *builder, const struct table *nodes, struct error *error)
{
    for (uint32_t i = 0; i < nodes->count; i++) {
        const struct node *node = table_at(nodes, i);
        int64_t hits = MAX(json_whole(json_object_get(node->stored, "hitCount")), 0);
        if (builder_add(builder, (struct measure){.unit = UNIT_SAMPLES},
                        (struct sample){node->stack, 0, 0, hits, hits}, error) < 0)
            return -1;
    }
    return 0;
}

int cpuprofile_read(struct builder *builder, const json_t *document, struct error *error)
{
    struct table nodes = TABLE_MAP(struct node, stored);
    const json_t *list = json_object_get(document, "nodes");
    int status = 0;
    for (size_t i = 0; i < json_array_size(list) && status == 0; i++) {
        const json_t *stored = json_array_get(list, i);
        struct node node = {json_whole(json_object_get(stored, "id")), .stored = stored};
        if (node.id < 0 || table_intern(&nodes, &node) != i)
            status = fail(error, "a node's id is missing, or used twice");
    }
    if (status == 0 && (status = link_nodes(&nodes, error)) == 0 &&
        (status = build_stacks(builder, &nodes, error)) == 0)
        status = json_object_get(document, "samples")
                     ? read_samples(builder, &nodes, document, error)
                     : read_hits(builder, &nodes, error);
    table_clear(&nodes);
    return status;
}
