#include "profile/builds.h"

#include "profile/own_code.h"

/* Disjoint sets. A source file's element is its string's id, and the processes come after those. */
static uint32_t find_set(uint32_t *parents, uint32_t element)
{
    while (parents[element] != element)
        element = parents[element] = parents[parents[element]];
    return element;
}

static void join_sets(uint32_t *parents, uint32_t a, uint32_t b)
{
    if (!a || !b)
        return;
    uint32_t root = find_set(parents, b);
    parents[find_set(parents, a)] = root;
}

/* Returns each stack's last file of own code, or 0, and joins the own files of each stack. */
static string_id *join_own_files(const struct profile *profile, const uint8_t *owners,
                                 uint32_t *parents)
{
    string_id *by_function = XCNEWVEC(string_id, profile->functions.count);
    for (function_id id = 1; id < profile->functions.count; id++)
        if (owners[id] == OWNER_PROGRAM)
            by_function[id] = profile_function(profile, id)->file;
    string_id *by_stack = XCNEWVEC(string_id, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        string_id above = by_stack[profile_stack(profile, id)->caller];
        by_stack[id] = by_function[profile_leaf_frame(profile, id)->function] ?: above;
        join_sets(parents, by_stack[id], above);
    }
    free(by_function);
    return by_stack;
}

/* Returns the build of each origin. */
static build_set *builds_of_origins(const struct profile *profile, const uint8_t *owners)
{
    uint32_t file_count = profile->strings.strings.count;
    uint32_t *parents = XNEWVEC(uint32_t, file_count + profile->origins.count);
    for (uint32_t i = 0; i < file_count + profile->origins.count; i++)
        parents[i] = i;
    struct table pids = TABLE_OF(uint32_t), roots = TABLE_OF(uint32_t);
    uint32_t *processes = XNEWVEC(uint32_t, profile->origins.count);
    for (origin_id id = 0; id < profile->origins.count; id++)
        processes[id] = file_count + table_intern(&pids, &profile_origin(profile, id)->pid);

    string_id *own_files = join_own_files(profile, owners, parents);
    metrics_each (metric, profile)
        samples_each (sample, metric)
            join_sets(parents, processes[sample->origin], own_files[sample->stack]);

    build_set *builds = XNEWVEC(build_set, profile->origins.count);
    for (origin_id id = 0; id < profile->origins.count; id++) {
        uint32_t root = find_set(parents, processes[id]);
        builds[id] = (build_set)1 << table_intern(&roots, &root) % 64;
    }
    free(own_files);
    free(processes);
    free(parents);
    table_clear(&pids);
    table_clear(&roots);
    return builds;
}

build_set *builds_of_functions(const struct profile *profile, const uint8_t *owners)
{
    build_set *by_origin = builds_of_origins(profile, owners);
    build_set *by_stack = XCNEWVEC(build_set, profile->stacks.count);
    metrics_each (metric, profile)
        samples_each (sample, metric)
            by_stack[sample->stack] |= by_origin[sample->origin];
    build_set *by_function = XCNEWVEC(build_set, profile->functions.count);
    for (stack_id id = profile->stacks.count - 1; id > 0; id--) {
        by_stack[profile_stack(profile, id)->caller] |= by_stack[id];
        by_function[profile_leaf_frame(profile, id)->function] |= by_stack[id];
    }
    free(by_origin);
    free(by_stack);
    return by_function;
}
