#include "aggregate/missing_names.h"

#include "profile/languages.h"
#include "profile/own_code.h"

static void explain_nameless_code(struct profile *profile)
{
    int64_t *by_module = XCNEWVEC(int64_t, profile->modules.count), nameless = 0;
    module_id worst = 0;
    function_id example = 0;
    samples_each (sample, first_metric(profile)) {
        const struct function *leaf = profile_leaf(profile, sample->stack);
        if (!leaf->module || !strstr(profile_string(profile, leaf->name), "+0x"))
            continue;
        nameless += sample->value;
        if ((by_module[leaf->module] += sample->value) > by_module[worst]) {
            worst = leaf->module;
            example = profile_leaf_frame(profile, sample->stack)->function;
        }
    }
    free(by_module);
    if (nameless <= metric_total(first_metric(profile)) / 2)
        return;
    const char *name = lbasename(profile_string(profile, profile_module(profile, worst)->path));
    uint8_t *owners = owners_of_functions(profile);
    /* A stripped library is stripped in every run on its machine, so its note is short. */
    if (owners[example] != OWNER_PROGRAM)
        profile_add_note(profile, "For names in %s, install its debug symbols.", name);
    else
        profile_add_note(
            profile,
            "Most code has no names, above all in %s. Install its debug symbols or set "
            "DEBUGINFOD_URLS, or do not strip it, and record again.",
            name);
    free(owners);
}

/* For each stack, the module of its thread's entry if that has no file. The entry is compiled with
 * the program, while the standard library may come with debug information of its own. */
static module_id *find_entries_without_lines(const struct profile *profile, pattern_list entries)
{
    module_id *by_function = XCNEWVEC(module_id, profile->functions.count);
    for (function_id id = 1; id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        if (!function->file && patterns_match(entries, profile_string(profile, function->name)))
            by_function[id] = function->module;
    }
    module_id *by_stack = XCNEWVEC(module_id, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++)
        by_stack[id] = by_stack[profile_stack(profile, id)->caller]
                           ?: by_function[profile_leaf_frame(profile, id)->function];
    free(by_function);
    return by_stack;
}

static void explain_missing_lines(struct profile *profile, const struct language *language)
{
    module_id *by_stack = find_entries_without_lines(profile, language->thread_entries), worst = 0;
    int64_t *by_module = XCNEWVEC(int64_t, profile->modules.count);
    samples_each (sample, first_metric(profile)) {
        module_id module = by_stack[sample->stack];
        if (module && (by_module[module] += sample->value) > by_module[worst])
            worst = module;
    }
    if (by_module[worst] > metric_total(first_metric(profile)) / 4)
        profile_add_note(profile, "%s has no lines or inlined functions: build it with %s.",
                         lbasename(profile_string(profile, profile_module(profile, worst)->path)),
                         language->debug_switch);
    free(by_module);
    free(by_stack);
}

void explain_missing_names(struct profile *profile)
{
    explain_nameless_code(profile);
    languages_each (language)
        if (language->debug_switch)
            explain_missing_lines(profile, language);
}
