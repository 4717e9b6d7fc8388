#include "host/process/next.h"

#include "host/process/imports.h"

#include <stdatomic.h>

static const struct redirect interposers[INTERPOSED_COUNT] = {
#define DESCRIBE(name) {#name, (void *)(name)},
    INTERPOSED(DESCRIBE)
#undef DESCRIBE
};

static _Atomic(void *) next_functions[INTERPOSED_COUNT];

void *next_function(enum interposed which)
{
    /* Another library's constructor may call in before ours has run. */
    if (!next_functions[which])
        next_functions[which] = dlsym(RTLD_NEXT, interposers[which].name);
    return next_functions[which];
}

void next_resolve_all(void)
{
    bool all_found = true;
    for (int which = 0; which < INTERPOSED_COUNT; which++)
        all_found &= next_function(which) != NULL;
    if (!all_found)
        dlerror(); /* or the host would find our error */
}

bool is_interposed(void)
{
    /* A name that neither sanitizers nor programs define. */
    return dlsym(RTLD_DEFAULT, "__sysv_signal") == (void *)__sysv_signal;
}

void redirect_imports(void)
{
    for (int which = 0; which < INTERPOSED_COUNT; which++) {
        /* Keeps an interposer such as libjsig in the chain. An address in the executable may be a
         * mere stub, which would lead back to us. */
        void *bound = dlsym(RTLD_DEFAULT, interposers[which].name);
        if (bound && bound != interposers[which].function && !is_in_executable(bound))
            next_functions[which] = bound;
    }
    dlerror();
    imports_redirect(NULL, interposers, INTERPOSED_COUNT);
}
