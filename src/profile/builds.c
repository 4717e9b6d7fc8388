#include "profile/builds.h"

#include "profile/own_code.h"

#include <stdio.h>

uint8_t build_of_origin(const struct profile *profile, origin_id id)
{
    string_id label = profile_label(profile, profile_origin(profile, id)->labels, BUILD_LABEL);
    unsigned long number = strtoul(profile_string(profile, label), NULL, 10) - 1;
    return number < MAX_BUILDS ? number : 0;
}

labels_id labels_with_build(struct profile *profile, labels_id labels, uint8_t build)
{
    if (!build)
        return labels;
    char number[4];
    snprintf(number, sizeof number, "%d", build + 1);
    string_id key = profile_add_string(profile, BUILD_LABEL);
    return profile_add_label(profile, labels, key, profile_add_string(profile, number));
}

build_set *builds_of_functions(const struct profile *profile)
{
    uint8_t *by_origin = xmalloc(profile->origins.count);
    for (origin_id id = 0; id < profile->origins.count; id++)
        by_origin[id] = build_of_origin(profile, id);
    build_set *by_stack = XCNEWVEC(build_set, profile->stacks.count);
    metrics_each (metric, profile)
        samples_each (sample, metric)
            by_stack[sample->stack] |= (build_set)1 << by_origin[sample->origin];
    build_set *by_function = XCNEWVEC(build_set, profile->functions.count);
    for (stack_id id = profile->stacks.count - 1; id > 0; id--) {
        by_stack[profile_stack(profile, id)->caller] |= by_stack[id];
        by_function[profile_leaf_frame(profile, id)->function] |= by_stack[id];
    }
    free(by_origin);
    free(by_stack);
    return by_function;
}

/* A file's path or base name, and the builds of each of two profiles that ran own code of it. */
struct file_use {
    uint32_t name, is_path;
    build_set builds[2];
};

/* Returns all of the profile's builds. */
static build_set add_own_files(struct table *uses, struct string_table *names,
                               const struct profile *profile, int side)
{
    build_set *builds = builds_of_functions(profile), all = 0;
    uint8_t *owners = owners_of_functions(profile);
    for (function_id id = 1; id < profile->functions.count; id++) {
        const char *path = profile_string(profile, profile_function(profile, id)->file);
        all |= builds[id];
        for (int is_path = 0; *path && owners[id] == OWNER_PROGRAM && is_path < 2; is_path++) {
            const char *name = is_path ? path : lbasename(path);
            struct file_use key = {string_table_intern(names, name, strlen(name)), is_path, {0}};
            struct file_use *use = table_at(uses, table_intern(uses, &key));
            use->builds[side] |= builds[id];
        }
    }
    free(owners);
    free(builds);
    return all;
}

void builds_match(const struct profile *a, const struct profile *b, uint8_t numbers[MAX_BUILDS])
{
    struct string_table names = {0};
    struct table uses = TABLE_MAP(struct file_use, builds);
    build_set taken = add_own_files(&uses, &names, a, 0);
    build_set wanted = add_own_files(&uses, &names, b, 1);
    for (int build = 0; build < MAX_BUILDS; build++) {
        build_set with_name = 0, with_path = 0;
        for (uint32_t i = 0; wanted >> build & 1 && i < uses.count; i++) {
            const struct file_use *use = table_at(&uses, i);
            if (use->builds[1] >> build & 1)
                *(use->is_path ? &with_path : &with_name) |= use->builds[0];
        }
        build_set choices = with_path ?: with_name ? ~taken : 0;
        numbers[build] = choices ? __builtin_ctzll(choices) : 0;
        taken |= (build_set)(choices != 0) << numbers[build];
    }
    table_clear(&uses);
    string_table_free(&names);
}
