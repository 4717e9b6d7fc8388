#include "profile/own_code.h"

enum ownership { NOT_CODE, OF_PLATFORM, OF_LIBRARY, OF_PROGRAM };

/* Each list has patterns between bars. One that starts with ^ must start the text, and one that
 * ends with $ must end it. */
#define PLATFORM_MODULES                                                                     \
    "^libc.so|^libc-|^ld-|^libpthread|^libstdc++|^libc++|^libgcc|^libjvm|^libjli|^libruby|^" \
    "libpython|^libnode|^libuv"
#define PLATFORM_NAMES                                                                           \
    "^__|^_start$|^_IO_|^pthread_|^sem_|^start_thread$|^clone|^syscall|^futex|^read$|^write$|^"  \
    "poll$|^select$|"                                                                            \
    "^epoll_|^sleep$|^usleep$|^nanosleep$|^clock_nanosleep$|^wait4$|^waitpid$|^accept$|^recv$|^" \
    "fsync$|^std::|^<std::|^core::|"                                                             \
    "^<core::|^alloc::|^runtime.|^runtime/|^internal/|^os.|^net.|^sync.|^time."
#define PLATFORM_CLASSES "^java.|^javax.|^jdk.|^sun.|^com.sun."
#define PLATFORM_FILES "/lib/python3|/lib/ruby/|^node:|^<"
#define LIBRARY_FILES "-packages/|/gems/|/node_modules/"

static bool matches_any(const char *text, const char *patterns)
{
    for (size_t length; *patterns; patterns += length + (patterns[length] == '|')) {
        length = strcspn(patterns, "|");
        bool is_at_start = patterns[0] == '^', is_at_end = patterns[length - 1] == '$';
        size_t size = length - is_at_start - is_at_end;
        const char *found = memmem(text, is_at_start ? strnlen(text, size) : strlen(text),
                                   patterns + is_at_start, size);
        if (found && !(is_at_end && found[size]))
            return true;
    }
    return false;
}

/* In a runtime, any frame of its language says more than a native one. */
static int rank(const struct profile *profile, const struct function *function)
{
    const char *name = profile_string(profile, function->name);
    const char *file = profile_string(profile, function->file);
    const char *module = profile_string(profile, profile_module(profile, function->module)->path);
    switch (function->kind) {
    case FUNCTION_NATIVE:
        return matches_any(lbasename(module), PLATFORM_MODULES) || matches_any(name, PLATFORM_NAMES)
                   ? OF_PLATFORM
               : matches_any(module, "^/lib|^/usr/lib") && strstr(module, ".so") ? OF_LIBRARY
                                                                                 : OF_PROGRAM;
    case FUNCTION_JAVA:
        return OF_PROGRAM + (matches_any(name, PLATFORM_CLASSES) ? OF_PLATFORM : OF_PROGRAM);
    case FUNCTION_RUBY:
    case FUNCTION_PYTHON:
    case FUNCTION_JAVASCRIPT:
        return OF_PROGRAM + (matches_any(file, LIBRARY_FILES)              ? OF_LIBRARY
                             : !*file || matches_any(file, PLATFORM_FILES) ? OF_PLATFORM
                                                                           : OF_PROGRAM);
    default:
        return NOT_CODE;
    }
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
