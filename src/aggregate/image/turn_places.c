#include "aggregate/image/turn_places.h"

#include "profile/languages.h"

static bool runs_loop(const struct profile *profile, const struct function *function)
{
    return any_language_matches(runs_loop, profile_string(profile, function->name));
}

struct loop_signature loop_signature_of(const struct profile *profile, stack_id poll)
{
    struct loop_signature signature = {0};
    string_id root = 0;
    for (stack_id stack = poll; stack; stack = profile_stack(profile, stack)->caller) {
        const struct function *function = profile_leaf(profile, stack);
        signature.is_known |= runs_loop(profile, function);
        root = function->kind == FUNCTION_MARKER ? 0 : function->name;
        if (language_has_agent(language_of_kind(function->kind)))
            signature.anchor = function->name;
    }
    signature.anchor = signature.anchor ?: root;
    return signature;
}

struct stack_signs stack_signs_of(const struct profile *profile, stack_id stack,
                                  struct loop_signature loop)
{
    struct stack_signs signs = {0};
    bool is_in_loop = false, has_anchor = false, has_left = false, has_gap = false;
    for (; stack; stack = profile_stack(profile, stack)->caller) {
        const struct function *function = profile_leaf(profile, stack);
        const struct language *language = language_of_kind(function->kind);
        const char *name = profile_string(profile, function->name);
        const char *file = profile_string(profile, function->file);
        is_in_loop |= runs_loop(profile, function);
        if (!profile_stack(profile, stack)->caller && language->main_script_files) {
            is_in_loop = signs.is_called_by_runtime = true;
            has_left |= patterns_match(language->main_script_files, file);
            signs.may_handle_exit = patterns_match(language->exit_handlers, name);
        }
        has_anchor |= loop.anchor && function->name == loop.anchor;
        has_gap |= function->kind == FUNCTION_MARKER;
        has_left |= patterns_match(language->outside_loops, name);
        signs.loads_modules |= patterns_match(language->module_loaders, file);
        signs.awaits_result |= patterns_match(language->awaits_result, name) ||
                               patterns_match(language->awaits_result, file);
    }
    bool has_stopped = loop.is_known && has_anchor && !has_gap && !is_in_loop;
    signs.place = has_left || has_stopped ? PLACE_OUTSIDE
                  : is_in_loop            ? PLACE_IN_LOOP
                                          : PLACE_UNCLEAR;
    return signs;
}
