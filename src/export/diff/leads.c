#include "export/diff/leads.h"

#include "common/macros.h"
#include "export/diff/diff_tree.h"
#include "profile/names.h"
#include "profile/own_code.h"
#include "util/text.h"

enum { SHOWN_CALLS = 8, SHOWN_JOINED = 3 };

struct best {
    uint32_t id;
    double value;
};

static void keep_best(struct best *best, uint32_t id, double value)
{
    if (!best->id || value > best->value)
        *best = (struct best){id, value};
}

/* The line with the most own time in head, by function. */
static struct best *find_lines(const struct matched *matched)
{
    struct profile head = matched_side(matched, HEAD);
    double *own = XCNEWVEC(double, head.frames.count);
    samples_each (sample, first_metric(&head)) {
        own[profile_stack(&head, sample->stack)->frame] += sample->value;
    }
    struct best *lines = XCNEWVEC(struct best, head.functions.count);
    for (frame_id id = 0; id < head.frames.count; id++) {
        const struct frame *frame = profile_frame(&head, id);
        if (frame->line && own[id])
            keep_best(&lines[frame->function], frame->line, own[id]);
    }
    free(own);
    return lines;
}

static void set_path(struct lead *lead, const struct profile *profile, const uint8_t *owners,
                     const struct call_tree *tree, node_id leaf)
{
    size_t depth = 0;
    for (node_id id = leaf; id; id = call_tree_node(tree, id)->parent)
        depth++;
    vector_extend(&lead->path, depth);
    for (node_id id = leaf; id; id = call_tree_node(tree, id)->parent) {
        function_id function = profile_frame(profile, call_tree_node(tree, id)->frame)->function;
        if (!lead->own_depth && owners[function] == OWNER_PROGRAM)
            lead->own_depth = depth;
        lead->path.items[--depth] = xstrdup(call_tree_name(tree, id));
    }
}

/* places holds each function's index among the findings, plus one. */
static void find_paths(struct lead *leads, const struct comparison *comparison,
                       const uint32_t *places)
{
    const struct profile *profile = comparison->matched.profile;
    struct diff_tree diff = diff_tree_of(&comparison->matched, (struct call_tree_options){0});
    struct best *nodes = XCNEWVEC(struct best, comparison->functions.count + 1);
    for (node_id id = 1; id < diff.tree->nodes.count; id++) {
        const struct call_node *node = call_tree_node(diff.tree, id);
        uint32_t place = places[profile_frame(profile, node->frame)->function];
        if (!place || !node->self)
            continue;
        double change = diff.sides[HEAD][id].self - diff.sides[BASE][id].self;
        bool shrank = comparison->functions.items[place - 1].estimate.change < 0;
        keep_best(&nodes[place - 1], id, shrank ? -change : change);
    }
    uint8_t *owners = owners_of_functions(profile);
    for (size_t i = 0; i < comparison->functions.count; i++)
        set_path(&leads[i], profile, owners, diff.tree, nodes[i].id);
    free(owners);
    free(nodes);
    diff_tree_free(&diff);
}

struct lead *leads_new(const struct comparison *comparison)
{
    const struct profile *profile = comparison->matched.profile;
    struct lead *leads = XCNEWVEC(struct lead, comparison->functions.count + 1);
    uint32_t *places = XCNEWVEC(uint32_t, profile->functions.count);
    struct best *lines = find_lines(&comparison->matched);
    for (size_t i = 0; i < comparison->functions.count; i++) {
        function_id id = comparison->functions.items[i].function;
        const struct function *function = profile_function(profile, id);
        leads[i].name = name_of_string(profile, function->name);
        leads[i].file = text_printable(profile_string(profile, function->file));
        leads[i].line = lines[id].id ? lines[id].id : function->start_line;
        places[id] = i + 1;
    }
    for (function_id id = 0; id < profile->functions.count; id++) {
        function_id leader = comparison->leaders[id];
        if (leader != id && places[leader])
            vector_push(&leads[places[leader] - 1].joined,
                        name_of_string(profile, profile_function(profile, id)->name));
    }
    find_paths(leads, comparison, places);
    free(lines);
    free(places);
    return leads;
}

static void free_names(name_list *names)
{
    vector_each (name, names)
        free(*name);
    vector_free(names);
}

void leads_free(struct lead *leads, const struct comparison *comparison)
{
    for (struct lead *lead = leads; lead < leads + comparison->functions.count; lead++) {
        free(lead->name);
        free(lead->file);
        free_names(&lead->path);
        free_names(&lead->joined);
    }
    free(leads);
}

void lead_put_path(FILE *out, const struct lead *lead, name_writer *put_name)
{
    size_t first = lead->path.count - MIN(lead->path.count, SHOWN_CALLS);
    if (lead->own_depth && lead->own_depth <= first) {
        fputs(lead->own_depth > 1 ? "… → " : "", out);
        put_name(out, lead->path.items[lead->own_depth - 1]);
        fputs(lead->own_depth < first ? " → …" : "", out);
    } else {
        fputs(first ? "…" : "", out);
    }
    for (size_t i = first; i < lead->path.count; i++) {
        fputs(i ? " → " : "", out);
        put_name(out, lead->path.items[i]);
    }
}

void lead_put_joined(FILE *out, const struct lead *lead, name_writer *put_name)
{
    for (size_t i = 0; i < MIN(lead->joined.count, SHOWN_JOINED); i++) {
        fputs(i ? ", " : " with ", out);
        put_name(out, lead->joined.items[i]);
    }
    if (lead->joined.count > SHOWN_JOINED)
        fprintf(out, " and %zu more", lead->joined.count - SHOWN_JOINED);
}
