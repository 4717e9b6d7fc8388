#include "aggregate/missing_names.h"

#include "profile/languages.h"
#include "profile/own_code.h"

enum { NOTABLE_PART = 10 }; /* a runtime, or nameless generated code, gets a note from a tenth */

/* What a stack's frames say about the runtime that it ran in. */
struct stack_traits {
    const struct language *runtime; /* of the innermost frame of a runtime, or NULL */
    bool has_named_generated_code, has_nameless_generated_code;
    bool has_described_method; /* its runtime's map is on, so nameless code is another's */
};

static struct stack_traits *find_traits(const struct profile *profile)
{
    const struct language **by_module = XCNEWVEC(const struct language *, profile->modules.count);
    for (module_id id = 1; id < profile->modules.count; id++)
        by_module[id] =
            language_of_runtime_file(profile_string(profile, profile_module(profile, id)->path));
    const struct language **by_symbol = XCNEWVEC(const struct language *, profile->functions.count);
    for (function_id id = 1; id < profile->functions.count; id++)
        languages_each (language)
            if (patterns_match(language->runtime_symbols,
                               profile_string(profile, profile_function(profile, id)->name)))
                by_symbol[id] = language;
    struct stack_traits *by_stack = XCNEWVEC(struct stack_traits, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        const struct function *leaf = profile_leaf(profile, id);
        struct stack_traits *traits = &by_stack[id];
        *traits = by_stack[profile_stack(profile, id)->caller];
        traits->runtime = by_module[leaf->module] ?: by_symbol[profile_leaf_frame(profile, id)->function] ?: traits->runtime;
        traits->has_described_method |= language_of_kind(leaf->kind)->describes_own_code;
        if (leaf->kind != FUNCTION_JIT)
            continue;
        if (strcmp(profile_string(profile, leaf->name), UNKNOWN_CODE) == 0)
            traits->has_nameless_generated_code = true;
        else
            traits->has_named_generated_code = true;
    }
    free(by_symbol);
    free(by_module);
    return by_stack;
}

/* A walk may end in generated code before it meets the runtime's file. The program's name then
 * tells the runtime. */
static const struct language **find_runtimes_by_origin(const struct profile *profile)
{
    const struct language **by_origin = XCNEWVEC(const struct language *, profile->origins.count);
    for (origin_id id = 0; id < profile->origins.count; id++)
        by_origin[id] =
            language_of_runtime_file(profile_string(profile, profile_origin(profile, id)->program));
    return by_origin;
}

struct runtime_time {
    int64_t total, named, nameless; /* the last two are of stacks with generated code */
};

/* Returns one entry for each language, and a last one for code outside all known runtimes. */
static struct runtime_time *weigh_runtimes(const struct profile *profile)
{
    struct stack_traits *by_stack = find_traits(profile);
    const struct language **by_origin = find_runtimes_by_origin(profile);
    struct runtime_time *times = XCNEWVEC(struct runtime_time, language_count + 1);
    samples_each (sample, first_metric(profile)) {
        const struct stack_traits *traits = &by_stack[sample->stack];
        const struct language *runtime = traits->runtime ?: by_origin[sample->origin];
        /* The symbolizer names the switch of a runtime whose frames wick shows. Without one, or
         * with its map on, such a runtime is not what generated the nameless code. */
        if (runtime && runtime->kind != FUNCTION_NATIVE &&
            (!runtime->perf_map_switch || traits->has_described_method))
            runtime = NULL;
        struct runtime_time *time =
            &times[runtime ? (size_t)(runtime - languages) : language_count];
        time->total += sample->value;
        time->named += traits->has_named_generated_code ? sample->value : 0;
        time->nameless += traits->has_nameless_generated_code ? sample->value : 0;
    }
    free(by_origin);
    free(by_stack);
    return times;
}

static void explain_runtime(struct profile *profile, const struct language *runtime)
{
    if (runtime->perf_map_switch)
        profile_add_note(profile,
                         "The functions that %s runs are not shown, only native frames. To name "
                         "those that it compiles, run it with %s.",
                         runtime->name, runtime->perf_map_switch);
    else
        profile_add_note(profile,
                         "The functions that %s runs are not shown, only native frames: wick "
                         "cannot read this runtime's stacks.",
                         runtime->name);
}

static void explain_runtimes(struct profile *profile)
{
    struct runtime_time *times = weigh_runtimes(profile);
    int64_t notable = metric_total(first_metric(profile)) / NOTABLE_PART;
    int64_t unexplained = times[language_count].nameless;
    languages_each (language) {
        const struct runtime_time *time = &times[language - languages];
        if (language->kind != FUNCTION_NATIVE)
            continue; /* its agent or the symbolizer says what is missing */
        if (time->total > notable && !time->named)
            explain_runtime(profile, language);
        else
            unexplained += time->nameless;
    }
    if (unexplained > notable)
        profile_add_note(profile, "Much time is in generated code whose functions are not shown. "
                                  "If its runtime can write a perf map or a jitdump file, turn "
                                  "that on.");
    free(times);
}

/* Debug symbols would name such a runtime's insides, but none of the program's functions. */
static bool is_runtime_without_frames(const char *path)
{
    const struct language *runtime = language_of_runtime_file(path);
    return runtime && runtime->kind == FUNCTION_NATIVE;
}

static void explain_nameless_code(struct profile *profile, const struct symbolizer *symbolizer)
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
    const char *path = profile_string(profile, profile_module(profile, worst)->path);
    const char *name = lbasename(path);
    if (is_runtime_without_frames(name))
        return;
    uint8_t *owners = owners_of_functions(profile);
    if (symbolizer_failed_to_read(symbolizer, path))
        profile_add_note(
            profile, "Most code has no names, above all in %s, which wick could not read.", name);
    /* A stripped library is stripped in every run on its machine, so its note is short. */
    else if (owners[example] != OWNER_PROGRAM)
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
 * the program, while the standard library may come with debug information of its own. The
 * toolchain's programs have such entries too, but the user does not build them. */
static module_id *find_entries_without_lines(const struct profile *profile, pattern_list entries)
{
    module_id *by_function = XCNEWVEC(module_id, profile->functions.count);
    for (function_id id = 1; id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        const char *path = profile_string(profile, profile_module(profile, function->module)->path);
        if (!function->file && patterns_match(entries, profile_string(profile, function->name)) &&
            !any_language_matches(platform_modules, lbasename(path)))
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
        profile_add_note(profile,
                         "%s has no lines or inlined functions, and a function's closures may "
                         "share a row: build it with %s.",
                         lbasename(profile_string(profile, profile_module(profile, worst)->path)),
                         language->debug_switch);
    free(by_module);
    free(by_stack);
}

void explain_missing_names(struct profile *profile, const struct symbolizer *symbolizer)
{
    explain_runtimes(profile);
    explain_nameless_code(profile, symbolizer);
    languages_each (language)
        if (language->debug_switch)
            explain_missing_lines(profile, language);
}
