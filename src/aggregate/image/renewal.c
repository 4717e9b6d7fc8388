#include "aggregate/image/renewal.h"

struct old_binary {
    struct binary *binary;
    size_t number;
};

struct renewal renewal_begin(struct profile *to, const struct profile *from,
                             struct binary_files *files)
{
    struct renewal renewal = {copier_new(to, from), symbolizer_new(to), files,
                              TABLE_MAP(struct old_binary, number)};
    for (size_t number = 0; number < files->list.count; number++) {
        struct binary_file *file = &files->list.items[number];
        table_intern(&renewal.old_binaries, &(struct old_binary){file->binary, number});
        file->binary = NULL;
    }
    return renewal;
}

void renewal_end(struct renewal *renewal)
{
    table_clear(&renewal->copier.to->samples); /* the empty ones that carried stacks */
    table_clear(&renewal->old_binaries);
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

struct binary *renew_binary(struct renewal *renewal, struct binary *binary, int root_fd)
{
    const struct old_binary *old = table_find(&renewal->old_binaries, &binary);
    return binary_files_get(renewal->files, old->number, renewal->symbolizer, root_fd);
}
