#include "host/hooks/clocks.h"

#include "common/macros.h"
#include "host/process/imports.h"
#include "host/process/symbols.h"
#include "host/signal/slowdown.h"

#include <string.h>

/* Each takes at most two words and returns one, so one type serves for all. */
#define CLOCKS(X) X(clock_gettime) X(gettimeofday) X(clock) X(timespec_get) X(getrusage)
typedef long clock_function(long first, long second);

#define WRAP(name)                                   \
    static clock_function *real_##name;              \
    static long wrap_##name(long first, long second) \
    {                                                \
        slowdown_spin_for_clock();                   \
        return real_##name(first, second);           \
    }
CLOCKS(WRAP)

/* A program may well have a variable or a function of its own that is called clock. */
static clock_function *find_clock(const char *name)
{
    void *found = symbol_find(name);
    bool is_namesake = strcmp(name, "clock") == 0 &&
                       found != symbol_find_beside(symbol_find("__libc_start_main"), name);
    return is_namesake ? NULL : found;
}

void clocks_hook(const void *address)
{
    if (!slowdown_page)
        return;
#define DESCRIBE(name) {{#name, wrap_##name}, &real_##name},
    static const struct {
        struct redirect redirect;
        clock_function **real;
    } clocks[] = {CLOCKS(DESCRIBE)};
    struct redirect redirects[COUNT_OF(clocks)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        if (*clocks[i].real || (*clocks[i].real = find_clock(clocks[i].redirect.name)))
            redirects[count++] = clocks[i].redirect;
    if (address)
        imports_redirect_beside(address, redirects, count);
    else
        imports_redirect(NULL, redirects, count);
}
