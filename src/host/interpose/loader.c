#include "host/interpose/next.h"
#include "host/signal/unwind/modules.h"

int dlclose(void *handle)
{
    loader.unloading++;
    int result = NEXT(dlclose)(handle);
    loader.unloading--;
    return result;
}

/* AddressSanitizer's runtime otherwise refuses to start behind a preloaded library. It asks so
 * that its allocator comes first, and wick has none. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
