#include "aggregate/image/renewal.h"

struct renewal renewal_begin(struct profile *to, const struct profile *from)
{
    return (struct renewal){copier_new(to, from), symbolizer_new(to)};
}

void renewal_end(struct renewal *renewal)
{
    table_clear(&renewal->copier.to->samples); /* the empty ones that carried stacks */
    copier_free(&renewal->copier);
}

static string_id renew_string(struct renewal *renewal, string_id id)
{
    return profile_add_string(renewal->copier.to, profile_string(renewal->copier.from, id));
}

static labels_id renew_labels(struct renewal *renewal, labels_id id)
{
    if (!id)
        return 0;
    const struct labels *label = profile_labels(renewal->copier.from, id);
    return profile_add_label(renewal->copier.to, renew_labels(renewal, label->rest),
                             renew_string(renewal, label->key),
                             renew_string(renewal, label->value));
}

struct origin renew_origin(struct renewal *renewal, struct origin origin)
{
    return (struct origin){renew_string(renewal, origin.program),
                           renew_string(renewal, origin.thread_name), origin.pid, origin.tid,
                           renew_labels(renewal, origin.labels)};
}

origin_id renew_origin_id(struct renewal *renewal, origin_id id)
{
    struct origin origin = renew_origin(renewal, *profile_origin(renewal->copier.from, id));
    return profile_add_origin(renewal->copier.to, origin);
}

stack_id renew_stack(struct renewal *renewal, stack_id id)
{
    copier_add_sample(&renewal->copier, (struct sample){.stack = id});
    return id ? renewal->copier.stacks[id] - 1 : 0;
}

function_id renew_runtime_function(struct renewal *renewal, function_id id)
{
    struct function function = *profile_function(renewal->copier.from, id);
    function.name = renew_string(renewal, function.name);
    function.full_name = renew_string(renewal, function.full_name);
    function.file = renew_string(renewal, function.file);
    return profile_add_function(renewal->copier.to, function);
}
