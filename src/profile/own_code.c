#include "profile/own_code.h"

#include "profile/languages.h"
#include "util/text.h"

enum ownership { NOT_CODE, OF_PLATFORM, OF_LIBRARY, OF_PROGRAM };

/* In a runtime, any frame of its language says more than a native one. */
static int rank(const struct profile *profile, const struct function *function)
{
    const char *name = profile_string(profile, function->name);
    const char *file = profile_string(profile, function->file);
    const char *module = profile_string(profile, profile_module(profile, function->module)->path);
    if (function->kind == FUNCTION_NATIVE) {
        if (any_language_matches(platform_modules, lbasename(module)) ||
            any_language_matches(platform_symbols, name))
            return OF_PLATFORM;
        bool is_installed = starts_with(module, "/lib") || starts_with(module, "/usr/lib");
        return is_installed && strstr(module, ".so") ? OF_LIBRARY : OF_PROGRAM;
    }
    const struct language *language = language_of_kind(function->kind);
    if (!language_has_agent(language))
        return NOT_CODE;
    if (patterns_match(language->library_files, file))
        return OF_PROGRAM + OF_LIBRARY;
    bool is_of_platform = patterns_match(language->platform_functions, name) ||
                          patterns_match(language->platform_files, file);
    return OF_PROGRAM + (is_of_platform ? OF_PLATFORM : OF_PROGRAM);
}

bool function_is_of_platform(const struct profile *profile, function_id id)
{
    return rank(profile, profile_function(profile, id)) % OF_PROGRAM == OF_PLATFORM;
}

function_id *nearest_own_functions(const struct profile *profile)
{
    uint8_t *ranks = xcalloc(profile->functions.count, 1);
    for (function_id id = 1; id < profile->functions.count; id++)
        ranks[id] = rank(profile, profile_function(profile, id));
    function_id *nearest = XCNEWVEC(function_id, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        function_id above = nearest[profile_stack(profile, id)->caller];
        function_id own = profile_leaf_frame(profile, id)->function;
        /* A stripped program's _start has no name to be known by. */
        stack_id caller = profile_stack(profile, id)->caller;
        bool is_below_start = caller && !profile_stack(profile, caller)->caller &&
                              strncmp(profile_string(profile, profile_leaf(profile, id)->name),
                                      "__libc_start", 12) == 0;
        nearest[id] = ranks[own] >= ranks[above] || is_below_start ? own : above;
    }
    free(ranks);
    return nearest;
}
