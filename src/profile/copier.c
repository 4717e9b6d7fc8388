#include "profile/copier.h"

#include "profile/builds.h"
#include "profile/coverage.h"

struct copier copier_new(struct profile *to, const struct profile *from)
{
    return (struct copier){
        .to = to,
        .from = from,
        .frames = XCNEWVEC(uint32_t, from->frames.count),
        .stacks = XCNEWVEC(uint32_t, from->stacks.count),
        .origins = XCNEWVEC(uint32_t, from->origins.count),
    };
}

void copier_free(struct copier *copier)
{
    free(copier->frames);
    free(copier->stacks);
    free(copier->origins);
    vector_free(&copier->path);
}

static string_id copy_string(struct copier *copier, string_id id)
{
    return id ? profile_add_string(copier->to, profile_string(copier->from, id)) : 0;
}

static function_id copy_function(struct copier *copier, function_id id)
{
    struct function function = *profile_function(copier->from, id);
    struct module module = *profile_module(copier->from, function.module);
    module.path = copy_string(copier, module.path);
    module.build_id = copy_string(copier, module.build_id);
    function.module = profile_add_module(copier->to, module);
    function.name = copy_string(copier, function.name);
    function.full_name = copy_string(copier, function.full_name);
    function.file = copy_string(copier, function.file);
    if (copier->start_lines && copier->start_lines[id])
        function.start_line = copier->start_lines[id];
    return profile_add_function(copier->to, function);
}

static frame_id copy_frame(struct copier *copier, frame_id id)
{
    if (!copier->frames[id]) {
        struct frame frame = *profile_frame(copier->from, id);
        frame.function = copy_function(copier, frame.function);
        copier->frames[id] = profile_add_frame(copier->to, frame) + 1;
    }
    return copier->frames[id] - 1;
}

stack_id copier_copy_stack(struct copier *copier, stack_id id)
{
    for (; id && !copier->stacks[id]; id = profile_stack(copier->from, id)->caller)
        vector_push(&copier->path, id);
    stack_id copy = id ? copier->stacks[id] - 1 : 0;
    while (copier->path.count) {
        id = copier->path.items[--copier->path.count];
        frame_id frame = profile_stack(copier->from, id)->frame;
        if (!(copier->hidden && copier->hidden[profile_frame(copier->from, frame)->function]) &&
            !(copier->hidden_stacks && copier->hidden_stacks[id]))
            copy = profile_add_stack(copier->to, copy, copy_frame(copier, frame));
        copier->stacks[id] = copy + 1;
    }
    return copy;
}

static labels_id copy_labels(struct copier *copier, labels_id id)
{
    for (; id; id = profile_labels(copier->from, id)->rest)
        vector_push(&copier->path, id);
    labels_id copy = 0;
    while (copier->path.count) {
        const struct labels *label =
            profile_labels(copier->from, copier->path.items[--copier->path.count]);
        if (copier->builds && strcmp(profile_string(copier->from, label->key), BUILD_LABEL) == 0)
            continue;
        string_id key = copy_string(copier, label->key);
        copy = profile_add_label(copier->to, copy, key, copy_string(copier, label->value));
    }
    return copy;
}

origin_id copier_copy_origin(struct copier *copier, origin_id id)
{
    if (!copier->origins[id]) {
        struct origin origin = *profile_origin(copier->from, id);
        origin.program = copy_string(copier, origin.program);
        origin.thread_name = copy_string(copier, origin.thread_name);
        origin.labels = copy_labels(copier, origin.labels);
        if (copier->builds)
            origin.labels = labels_with_build(copier->to, origin.labels,
                                              copier->builds[build_of_origin(copier->from, id)]);
        copier->origins[id] = profile_add_origin(copier->to, origin) + 1;
    }
    return copier->origins[id] - 1;
}

void copier_add_sample(struct copier *copier, struct metric *metric, struct sample sample)
{
    uint8_t gap = copier->gaps ? copier->gaps[sample.stack] : 0;
    stack_id copy = copier_copy_stack(copier, sample.stack);
    /* A marker with no caller to take its time stays, or that time would show as unknown code. */
    if (!copy && gap && profile_leaf(copier->from, sample.stack)->kind == FUNCTION_MARKER)
        copy = profile_add_stack(
            copier->to, 0, copy_frame(copier, profile_stack(copier->from, sample.stack)->frame));
    sample.stack = stack_with_gap(copier->to, copy, gap);
    sample.origin = copier_copy_origin(copier, sample.origin);
    profile_add_sample(copier->to, metric, sample);
}

void copier_add_notes(struct copier *copier)
{
    const struct profile *from = copier->from;
    for (size_t i = 0; i < from->notes.count; i++)
        profile_add_interned_note(copier->to, copy_string(copier, from->notes.items[i]));
}

struct metric *copier_describe_metric(struct copier *copier, struct metric *to,
                                      const struct metric *from)
{
    struct table samples = to->samples;
    *to = *from;
    to->name = copy_string(copier, from->name);
    to->samples = samples;
    return to;
}

void copier_add_description(struct copier *copier)
{
    struct profile *to = copier->to;
    const struct profile *from = copier->from;
    to->command = copy_string(copier, from->command);
    copier_describe_metric(copier, first_metric(to), first_metric(from));
    to->engine = copy_string(copier, from->engine);
    to->start_unix_ns = from->start_unix_ns;
    to->duration_ns = from->duration_ns;
    to->time_step_ns = from->time_step_ns;
    vector_each (figure, &from->figures)
        vector_push(&to->figures, (struct figure){figure->kind, copy_string(copier, figure->name),
                                                  figure->value});
    copier_add_notes(copier);
}
