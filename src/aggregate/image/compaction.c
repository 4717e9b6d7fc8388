#include "aggregate/image/compaction.h"

struct compaction compaction_begin(struct profile *to, const struct profile *from)
{
    return (struct compaction){copier_new(to, from)};
}

void compaction_end(struct compaction *compaction)
{
    table_clear(
        &first_metric(compaction->copier.to)->samples); /* the empty ones that carried stacks */
    copier_free(&compaction->copier);
}

static string_id carry_string(struct compaction *compaction, string_id id)
{
    return profile_add_string(compaction->copier.to, profile_string(compaction->copier.from, id));
}

static labels_id carry_labels(struct compaction *compaction, labels_id id)
{
    if (!id)
        return 0;
    const struct labels *label = profile_labels(compaction->copier.from, id);
    return profile_add_label(compaction->copier.to, carry_labels(compaction, label->rest),
                             carry_string(compaction, label->key),
                             carry_string(compaction, label->value));
}

struct origin carry_origin(struct compaction *compaction, struct origin origin)
{
    return (struct origin){carry_string(compaction, origin.program),
                           carry_string(compaction, origin.thread_name), origin.pid, origin.tid,
                           carry_labels(compaction, origin.labels)};
}

origin_id carry_origin_id(struct compaction *compaction, origin_id id)
{
    struct origin origin = carry_origin(compaction, *profile_origin(compaction->copier.from, id));
    return profile_add_origin(compaction->copier.to, origin);
}

stack_id carry_stack(struct compaction *compaction, stack_id id)
{
    copier_add_sample(&compaction->copier, first_metric(compaction->copier.to),
                      (struct sample){.stack = id});
    return id ? compaction->copier.stacks[id] - 1 : 0;
}

function_id carry_runtime_function(struct compaction *compaction, function_id id)
{
    struct function function = *profile_function(compaction->copier.from, id);
    function.name = carry_string(compaction, function.name);
    function.full_name = carry_string(compaction, function.full_name);
    function.file = carry_string(compaction, function.file);
    string_id path = profile_module(compaction->copier.from, function.module)->path;
    function.module = profile_add_module(compaction->copier.to,
                                         (struct module){.path = carry_string(compaction, path)});
    return profile_add_function(compaction->copier.to, function);
}
