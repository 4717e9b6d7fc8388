#include "attach/native_loops.h"

#include "attach/library_loading.h"
#include "attach/stopped_process.h"

static bool polls_through_libc(const struct target *target)
{
    Dwfl *process = process_open(target, NULL);
    bool found = process && (process_imports(process, "epoll_wait") ||
                             process_imports(process, "epoll_pwait") ||
                             process_imports(process, "epoll_pwait2"));
    dwfl_end(process);
    return found;
}

static int inject(const struct target *target, const char *library, const char *options,
                  struct error *error)
{
    return interpreter_load_library(&(struct interpreter){.name = "program"}, target, library,
                                    options, error);
}

const struct injector native_loop_injector = {
    .recognizes = polls_through_libc, .inject = inject, .is_optional = true};
