/* Finds CPython in the process, by its symbols, whether it is the program or a library. */
#include "host/python/layouts.h"
#include "host/python/linked_in.h"
#include "host/python/objects.h"
#include "host/python/signal/stack.h"
#include "host/python/waits.h"
#include "host/session/session.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void hook_events(void)
{
    python_hook_objects();
    if (channel.times_locks)
        python_hook_waits();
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
    python.has_jit_variable = python.minor >= 13 && getenv("PYTHON_JIT");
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
