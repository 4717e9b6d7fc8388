/* Finds CPython in the process, by its symbols, whether it is the program or a library. */
#include "host/process/imports.h"
#include "host/python/layouts.h"
#include "host/python/linked_in.h"
#include "host/python/objects.h"
#include "host/python/signal/stack.h"
#include "host/session/session.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From 3.12 on, os.fork warns if this file shows a second thread, which may be wick's own for wall
 * time. Without the file, it counts Python's threads. */
static FILE *open_unless_thread_count(const char *path, const char *mode)
{
    if (!channel.open || !channel.samples_idle_time || strcmp(path, "/proc/self/stat") != 0)
        return fopen(path, mode);
    errno = ENOENT;
    return NULL;
}

static void hook_events(void)
{
    python_hook_objects();
    if (channel.times_locks)
        channel_note("Only native locks are timed. Waits for Python's own show with -e wall.");
}

static void activate(void)
{
    const char *version = python_version();
    if (!version)
        return;
    if (!python_learn(version)) {
        char note[128];
        snprintf(note, sizeof note,
                 "Only native frames are shown for Python %.*s: wick knows the releases "
                 "from " KNOWN_PYTHON_VERSIONS ".",
                 (int)strcspn(version, " "), version);
        channel_note(note);
        return;
    }
    if (python.minor >= 12)
        imports_redirect_beside((void *)python.evaluator,
                                &(struct redirect){"fopen64", open_unless_thread_count}, 1);
    const char *jit = getenv("PYTHON_JIT");
    python.may_run_own_jit = python.minor >= 13 && jit && *jit && *jit != '0';
    python_runtime.hook_events = hook_events;
    if (!runtime_activate(&python_runtime))
        channel_note("Only native frames are shown: there is no memory for Python's.");
}

__attribute__((constructor)) static void look_for_python(void)
{
    int saved_errno = errno;
    session_start_from_environment();
    python_adopt_linked_in();
    runtime_await_symbol("PyCode_Type", activate);
    errno = saved_errno;
}
