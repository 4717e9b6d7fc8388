#include "host/hooks/hooks.h"
#include "host/joining/join.h"
#include "host/process/next.h"
#include "host/session/filter_check.h"
#include "host/session/session.h"
#include "host/signal/runtime.h"
#include "host/signal/unwind/modules.h"

#include <errno.h>

static _Atomic bool has_loaded;

__attribute__((constructor)) static void on_load(void)
{
    session_start_from_environment();
    has_loaded = true;
}

/* gprof's hook, which each module calls just before its constructors. A preloaded library's own
 * constructor comes after those of all the others, and would miss them. */
void __gmon_start__(void);
void __gmon_start__(void)
{
    session_start_from_environment();

    /* A plugin's file may be deleted as soon as dlopen returns. */
    int saved_errno = errno;
    struct found_object found;
    if (has_loaded && session_is_running() &&
        loader.find_object(__builtin_return_address(0), &found) == 0 &&
        found.link_map != loader.first_object && channel_enter()) {
        struct loaded_module module;
        if (module_count_load(&found)) {
            check_for_unknown_filter();
            offer_file_to_worker(found.link_map->l_name);
            module_find((uintptr_t)__builtin_return_address(0), &module);
        }
        channel_leave();
    }
    hooks_meet_module(__builtin_return_address(0));
    runtime_meet_module(__builtin_return_address(0));
    errno = saved_errno;
}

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
