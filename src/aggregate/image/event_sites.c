#include "aggregate/image/event_sites.h"

#include "profile/languages.h"

static const struct language *language_at(const struct profile *profile, stack_id stack)
{
    return language_of_kind(profile_leaf(profile, stack)->kind);
}

stack_id site_in_language(const struct profile *profile, stack_id stack)
{
    stack_id site = stack;
    while (site && !language_has_agent(language_at(profile, site)))
        site = profile_stack(profile, site)->caller;
    return site ?: stack;
}

/* Whether the frames that site called, down to the leaf, are all in its language's runtime. */
static bool calls_only_runtime(const struct profile *profile, stack_id site, stack_id leaf)
{
    module_id checked = 0;
    for (; leaf != site; leaf = profile_stack(profile, leaf)->caller) {
        module_id module = profile_leaf(profile, leaf)->module;
        const char *path = profile_string(profile, profile_module(profile, module)->path);
        if (!module ||
            (module != checked && language_of_runtime_file(path) != language_at(profile, site)))
            return false;
        checked = module;
    }
    return true;
}

stack_id site_in_native_code(const struct profile *profile, stack_id stack)
{
    stack_id site = site_in_language(profile, stack);
    if (language_at(profile, site)->runtime_is_plumbing && calls_only_runtime(profile, site, stack))
        return site;
    while (
        profile_stack(profile, stack)->caller &&
        any_language_matches(plumbing, profile_string(profile, profile_leaf(profile, stack)->name)))
        stack = profile_stack(profile, stack)->caller;
    return stack;
}
