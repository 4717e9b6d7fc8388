#include "profile/regroup.h"

#include "profile/coverage.h"
#include "profile/names.h"

const char *grouping_name(enum grouping grouping)
{
    return (const char *[]){"function", "library", "file",    "line",
                            "thread",   "process", "program", "kind"}[grouping];
}

/* Gives every sample the new stack of its old one, or with by_origin that of its origin. */
static void move_samples(struct profile *profile, const stack_id *stacks, bool by_origin)
{
    uint8_t *gaps = stack_gaps(profile);
    metrics_each (metric, profile) {
        struct table old = metric->samples;
        metric->samples = TABLE_MAP(struct sample, value);
        for (uint32_t i = 0; i < old.count; i++) {
            struct sample sample = *(struct sample *)table_at(&old, i);
            stack_id stack = stacks[by_origin ? sample.origin : sample.stack];
            sample.stack = stack_with_gap(profile, stack, gaps[sample.stack]);
            profile_add_sample(profile, metric, sample);
        }
        table_clear(&old);
    }
    free(gaps);
}

/* Frees the frames, which are the new ones by the old. */
static void replace_frames(struct profile *profile, frame_id *frames, bool merges_neighbours)
{
    uint32_t count = profile->stacks.count;
    stack_id *stacks = XCNEWVEC(stack_id, count);
    for (stack_id id = 1; id < count; id++) {
        stack_id caller = stacks[profile_stack(profile, id)->caller];
        frame_id frame = frames[profile_stack(profile, id)->frame];
        bool repeats = merges_neighbours && profile_stack(profile, caller)->frame == frame;
        stacks[id] = repeats ? caller : profile_add_stack(profile, caller, frame);
    }
    move_samples(profile, stacks, false);
    free(stacks);
    free(frames);
}

static char *name_of_group(const struct profile *profile, const struct identity *identities,
                           frame_id id, enum grouping grouping)
{
    function_id index = profile_frame(profile, id)->function;
    const struct function *function = profile_function(profile, index);
    const char *library =
        identities[index].library_end
            ?: lbasename(profile_string(profile, profile_module(profile, function->module)->path));
    if (grouping == BY_KIND)
        return xstrdup(name_of_kind(function->kind));
    if (grouping == BY_LINE)
        return name_of_frame(profile, identities, id, true);
    const char *path_end = identities[index].path_end;
    if (grouping == BY_FILE && path_end == many_strings)
        return xasprintf("%s (%s)", library, many_strings);
    if (grouping == BY_FILE && function->file)
        return name_of_string(profile, function->file);
    /* A script is its own library. */
    if (path_end && *library && strcmp(lbasename(path_end), library) == 0)
        return xstrdup(path_end);
    if (*library)
        return xasprintf(grouping == BY_FILE ? "(no source in %s)" : "%s", library);
    return xasprintf("(%s)", name_of_kind(function->kind));
}

static void group_by_code(struct profile *profile, enum grouping grouping)
{
    struct identity *identities = identities_of(profile, BESIDE_LIBRARY, NULL);
    if (grouping == BY_LINE || grouping == BY_LIBRARY)
        identities_tell_files_apart(profile, identities);
    uint32_t count = profile->frames.count;
    frame_id *frames = XCNEWVEC(frame_id, count);
    for (frame_id id = 1; id < count; id++) {
        enum function_kind kind =
            profile_function(profile, profile_frame(profile, id)->function)->kind;
        char *name = name_of_group(profile, identities, id, grouping);
        frames[id] = kind == FUNCTION_MARKER ? id : profile_add_named_frame(profile, name, kind);
        free(name);
    }
    free(identities);
    replace_frames(profile, frames, true);
}

static void group_by_origin(struct profile *profile, enum grouping grouping)
{
    bool by_thread = grouping == BY_THREAD;
    stack_id *stacks = XNEWVEC(stack_id, profile->origins.count);
    for (origin_id id = 0; id < profile->origins.count; id++) {
        const struct origin *origin = profile_origin(profile, id);
        uint32_t number = by_thread ? origin->tid : origin->pid;
        char *name = name_of_string(profile, by_thread && origin->thread_name ? origin->thread_name
                                                                              : origin->program);
        char *numbered =
            number && grouping != BY_PROGRAM ? xasprintf("%s %u", name, number) : xstrdup(name);
        stacks[id] = profile_add_stack(profile, 0,
                                       profile_add_named_frame(profile, numbered, FUNCTION_NATIVE));
        free(numbered);
        free(name);
    }
    move_samples(profile, stacks, true);
    free(stacks);
}

/* Collapsed stacks have no origins, but name their program first. */
static void group_by_root(struct profile *profile)
{
    stack_id *roots = XCNEWVEC(stack_id, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++)
        roots[id] = roots[profile_stack(profile, id)->caller] ?: id;
    move_samples(profile, roots, false);
    free(roots);
}

void profile_regroup(struct profile *profile, enum grouping grouping)
{
    bool is_by_process = grouping == BY_PROCESS || grouping == BY_PROGRAM;
    if (is_by_process && profile->origins.count == 1)
        group_by_root(profile);
    else if (grouping == BY_THREAD || is_by_process)
        group_by_origin(profile, grouping);
    else if (grouping != BY_FUNCTION)
        group_by_code(profile, grouping);
}

void profile_use_full_names(struct profile *profile)
{
    uint32_t count = profile->frames.count;
    frame_id *frames = XCNEWVEC(frame_id, count);
    for (frame_id id = 1; id < count; id++) {
        struct frame frame = *profile_frame(profile, id);
        struct function function = *profile_function(profile, frame.function);
        function.name = function.full_name ?: function.name;
        function.full_name = 0;
        frame.function = profile_add_function(profile, function);
        frames[id] = profile_add_frame(profile, frame);
    }
    replace_frames(profile, frames, false);
}
