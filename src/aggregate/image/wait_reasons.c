#include "aggregate/image/wait_reasons.h"

#include "profile/languages.h"

enum { MAX_DEPTH = 24 };

/* Returns ACTIVITY_COUNT if the function is in no language's lists of waits. */
static enum thread_activity reason_by_name(const char *name)
{
    languages_each (language)
        for (enum thread_activity reason = 0; reason < ACTIVITY_COUNT; reason++)
            if (language->waits[reason] && patterns_match(language->waits[reason], name))
                return reason;
    return ACTIVITY_COUNT;
}

static bool is_of_platform(const struct profile *profile, const struct function *function)
{
    const char *path = profile_string(profile, profile_module(profile, function->module)->path);
    return any_language_matches(platform_modules, lbasename(path)) ||
           language_of_runtime_file(path);
}

static bool is_semaphore_lock(const struct profile *profile, const struct function *function)
{
    string_id path = function->kind == FUNCTION_NATIVE
                         ? profile_module(profile, function->module)->path
                         : function->file;
    return any_language_matches(semaphore_locks, profile_string(profile, path)) ||
           any_language_matches(semaphore_locks, profile_string(profile, function->name));
}

/* A reader cannot always name the class of Ruby's C methods, and the lists need that. */
static bool lacks_class(const struct profile *profile, const struct function *function)
{
    return !function->file && !strpbrk(profile_string(profile, function->name), "#.");
}

/* The frame nearest to the leaf decides. */
enum thread_activity reason_of_wait(const struct profile *profile, stack_id stack,
                                    enum thread_activity by_call)
{
    bool is_runtimes_own = by_call == ACTIVITY_CONDITION, is_in_semaphore_lock = false;
    for (int depth = 0; stack && depth < MAX_DEPTH && by_call != ACTIVITY_RUNNING; depth++) {
        const struct function *function = profile_leaf(profile, stack);
        const struct language *language = language_of_kind(function->kind);
        /* Ruby's ConditionVariable#wait has the same stack while it takes its Mutex back. */
        if (language->other_waits_are_locks && by_call == ACTIVITY_LOCK)
            break;
        if (language->waits_in_any_call || by_call == ACTIVITY_CONDITION ||
            by_call == ACTIVITY_LOCK) {
            enum thread_activity reason = reason_by_name(profile_string(profile, function->name));
            if (reason != ACTIVITY_COUNT)
                return reason;
        }
        if (language->other_waits_are_locks && is_runtimes_own && !lacks_class(profile, function))
            return ACTIVITY_LOCK;
        /* Ruby says of a thread that waits for the GVL that it collects, if the holder does. */
        is_runtimes_own &= function->kind == FUNCTION_GC || is_of_platform(profile, function);
        if (patterns_match(language->semaphore_queues, profile_string(profile, function->file)))
            break;
        if (by_call == ACTIVITY_CONDITION && is_semaphore_lock(profile, function))
            is_in_semaphore_lock = true;
        else if (language->runs_inside_locks)
            return is_in_semaphore_lock ? ACTIVITY_LOCK : by_call;
        stack = profile_stack(profile, stack)->caller;
    }
    return by_call;
}
