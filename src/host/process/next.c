#include "host/process/next.h"

#include "host/process/exports.h"
#include "host/process/imports.h"
#include "host/process/symbols.h"

#include <errno.h>
#include <stdatomic.h>

static const struct redirect interposers[INTERPOSED_COUNT] = {
#define DESCRIBE(name) {#name, (void *)(name)},
#define DESCRIBE_VERSION(function, symbol) {symbol, (void *)(function)},
    INTERPOSED(DESCRIBE, DESCRIBE_VERSION)
#undef DESCRIBE
#undef DESCRIBE_VERSION
};

static _Atomic(void *) next_functions[INTERPOSED_COUNT];

/* A program that looks for a function by name finds ours, even if its C library has none. */
static long missing_function(void)
{
    errno = ENOSYS;
    return -1;
}

void *next_function(enum interposed which)
{
    /* Another library's constructor may call in before ours has run. Loaded late, we keep an
     * interposer such as libjsig in the chain. */
    if (!next_functions[which])
        next_functions[which] =
            symbol_find_in(is_interposed() ? SYMBOLS_AFTER_WICK : SYMBOLS_OF_OTHER_LIBRARIES,
                           interposers[which].name);
    return (void *)next_functions[which] ?: (void *)missing_function;
}

void next_resolve_all(void)
{
    /* The thread starters come last, and are themselves not safe in either place. */
    for (int which = 0; which < INTERPOSED_aio_read_in_librt; which++)
        next_function(which);
}

bool is_interposed(void)
{
    static _Atomic enum { UNKNOWN, YES, NO } answer;
    if (answer == UNKNOWN) /* A name that neither sanitizers nor programs define. */
        answer = symbol_find("__sysv_signal") == (void *)__sysv_signal ? YES : NO;
    return answer == YES;
}

/* A sandbox is often installed by a library that is loaded later, or through dlsym. A filter that
 * wick had not seen could kill the program for wick's next system call. */
static void wrap_at_export(enum interposed which)
{
    void *function = next_function(which);
    if (exports_find(function, interposers[which].name) == function)
        exports_replace(&(struct replacement){function, interposers[which].function}, 1);
}

void redirect_imports(void)
{
    wrap_at_export(INTERPOSED_prctl);
    wrap_at_export(INTERPOSED_syscall);
    imports_redirect(NULL, interposers, INTERPOSED_COUNT);
}
