#include "attach/injector.h"

/* The linker gathers what INJECTOR registers. */
extern const struct injector *const __start_wick_injectors[] __attribute__((weak));
extern const struct injector *const __stop_wick_injectors[] __attribute__((weak));

const struct injector *injector_for(const struct target *target)
{
    for (const struct injector *const *i = __start_wick_injectors; i < __stop_wick_injectors; i++)
        if ((*i)->recognizes(target))
            return *i;
    return NULL;
}
