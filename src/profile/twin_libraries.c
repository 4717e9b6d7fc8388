#include "profile/twin_libraries.h"

enum { MAX_CANDIDATES = 64 };

/* The modules of native code whose file names are not theirs alone. */
struct candidates {
    module_id ids[MAX_CANDIDATES];
    int count;
};

struct process {
    uint64_t pid;
    uint64_t ran; /* a bit for each candidate */
};

static const char *path_of(const struct profile *profile, module_id id)
{
    return profile_string(profile, profile_module(profile, id)->path);
}

static struct candidates find_candidates(const struct profile *profile)
{
    uint32_t *name_ids = XCNEWVEC(uint32_t, profile->modules.count);
    uint32_t *uses = XCNEWVEC(uint32_t, profile->modules.count + 2);
    struct string_table names = {0};
    for (function_id id = 1; id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        if (function->kind != FUNCTION_NATIVE || !function->module || name_ids[function->module])
            continue;
        const char *name = lbasename(path_of(profile, function->module));
        uses[name_ids[function->module] = 1 + string_table_intern(&names, name, strlen(name))]++;
    }
    struct candidates candidates = {0};
    for (module_id id = 1; id < profile->modules.count && candidates.count < MAX_CANDIDATES; id++)
        if (uses[name_ids[id]] > 1)
            candidates.ids[candidates.count++] = id;
    string_table_free(&names);
    free(uses);
    free(name_ids);
    return candidates;
}

static struct table find_processes(const struct profile *profile,
                                   const struct candidates *candidates)
{
    uint64_t *by_module = XCNEWVEC(uint64_t, profile->modules.count);
    for (int i = 0; i < candidates->count; i++)
        by_module[candidates->ids[i]] = UINT64_C(1) << i;
    uint64_t *by_stack = XCNEWVEC(uint64_t, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++)
        by_stack[id] = by_stack[profile_stack(profile, id)->caller] |
                       by_module[profile_leaf(profile, id)->module];
    struct table processes = TABLE_MAP(struct process, ran);
    metrics_each (metric, profile) {
        samples_each (sample, metric) {
            struct process key = {profile_origin(profile, sample->origin)->pid, 0};
            if (key.pid && by_stack[sample->stack])
                ((struct process *)table_at(&processes, table_intern(&processes, &key)))->ran |=
                    by_stack[sample->stack];
        }
    }
    free(by_stack);
    free(by_module);
    return processes;
}

/* The shortest end of a module's path that the other's lacks, or NULL if they are no twins. */
static const char *differing_end(const struct profile *profile, module_id id, module_id other_id)
{
    const struct module *module = profile_module(profile, id),
                        *other = profile_module(profile, other_id);
    const char *path = path_of(profile, id), *other_path = path_of(profile, other_id);
    if (module->path == other->path || (module->build_id && module->build_id == other->build_id) ||
        strcmp(lbasename(path), lbasename(other_path)) != 0)
        return NULL;
    size_t left = strlen(path), right = strlen(other_path);
    while (left && right && path[--left] == other_path[--right])
        continue;
    while (left && path[left - 1] != '/')
        left--;
    return path + left;
}

const char **twin_libraries(const struct profile *profile)
{
    const char **ends = XCNEWVEC(const char *, profile->modules.count);
    struct candidates candidates = find_candidates(profile);
    if (!candidates.count)
        return ends;
    struct table processes = find_processes(profile, &candidates);
    for (int i = 0; i < candidates.count; i++) {
        uint64_t beside = 0;
        for (uint32_t index = 0; index < processes.count; index++) {
            const struct process *process = table_at(&processes, index);
            beside |= process->ran >> i & 1 ? process->ran : 0;
        }
        module_id id = candidates.ids[i];
        for (int j = 0; j < candidates.count; j++) {
            const char *end =
                beside >> j & 1 ? differing_end(profile, id, candidates.ids[j]) : NULL;
            if (end && (!ends[id] || end < ends[id]))
                ends[id] = end;
        }
    }
    table_clear(&processes);
    return ends;
}
