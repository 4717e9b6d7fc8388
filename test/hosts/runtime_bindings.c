/* Loops over backtrace and dlopen, and loads a library through its own search path.
 * A profiler that brings an unwinder replaces glibc's; one that wraps dlopen loses the path. */
#include "common.h"
#include <dlfcn.h>
#include <execinfo.h>

DEFINE_HOT(hot_between_loads)

static void expect_owner(const char *symbol, const char *library)
{
    Dl_info info;
    void *address = dlsym(RTLD_DEFAULT, symbol);
    CHECK(!address || (dladdr(address, &info) && strstr(info.dli_fname, library)),
          "%s is not from %s", symbol, library);
}

static void *load(void *arg)
{
    void *frames[32];
    FOR_CPU_TIME (150 * MS) {
        void *library = dlopen("libplugin_a.so", RTLD_NOW);
        CHECK(library, "%s", dlerror());
        CHECK(backtrace(frames, 32) >= 2, "no backtrace");
        dlclose(library);
        hot_between_loads(200);
    }
    return arg;
}

int main(void)
{
    CHECK(!dlerror(), "an error of someone else's was waiting");
    expect_owner("backtrace", "libc.so");
    expect_owner("_Unwind_RaiseException", "libgcc");
    run_threads(3, load);
    return ok();
}
