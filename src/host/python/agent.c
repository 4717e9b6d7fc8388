/* Finds CPython in the process, by its symbols, whether it is the program or a library. */
#include "context.h"
#include "host/process/imports.h"
#include "host/process/symbols.h"
#include "host/python/layouts.h"
#include "host/python/linked_in.h"
#include "host/python/objects.h"
#include "host/python/signal/stack.h"
#include "host/session/session.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* From 3.12 on, os.fork warns if this file shows a second thread, which may be wick's own for wall
 * time. Without the file, it counts Python's threads. */
static FILE *open_unless_thread_count(const char *path, const char *mode)
{
    if (!channel.open || !channel.samples_idle_time || strcmp(path, "/proc/self/stat") != 0)
        return fopen(path, mode);
    errno = ENOENT;
    return NULL;
}

static void find_thread_starters(void)
{
    python.thread_starters[0] = (uintptr_t)symbol_find_in(SYMBOLS_OF_OTHER_LIBRARIES, "getauxval");
    python.thread_starters[1] =
        (uintptr_t)symbol_find_in(SYMBOLS_OF_OTHER_LIBRARIES, "pthread_join");
    if (imports_of_executable_include("Py_BytesMain")) /* as opposed to a program that embeds it */
        python.thread_starters[2] = getauxval(AT_ENTRY);
}

static void hook_events(void)
{
    python_hook_objects();
    if (channel.times_locks)
        channel_note("Only native locks are timed. Waits for Python's own show with -e wall.");
}

static void activate(void)
{
    const char *(*get_version)(void) = symbol_find("Py_GetVersion");
    python.runtime = (uintptr_t)symbol_find("_PyRuntime");
    python.code_type = (uintptr_t)symbol_find("PyCode_Type");
    python.string_type = (uintptr_t)symbol_find("PyUnicode_Type");
    python.evaluator = (uintptr_t)symbol_find("_PyEval_EvalFrameDefault");
    python.gil_holder = symbol_find("_PyThreadState_UncheckedGet");
    if (!get_version)
        return;
    char *rest;
    const char *version = get_version();
    long major = strtol(version, &rest, 10), minor = strtol(rest + (*rest == '.'), NULL, 10);
    if (!python.evaluator || !python_learn_layout((int)major, (int)minor)) {
        char note[128];
        snprintf(note, sizeof note,
                 "Only native frames are shown for Python %.*s: wick knows the releases "
                 "from " KNOWN_PYTHON_VERSIONS ".",
                 (int)strcspn(version, " "), version);
        channel_note(note);
        return;
    }
    python.thread_id_distance = (uintptr_t)pthread_self() - get_thread_pointer();
    find_thread_starters();
    if (minor >= 12)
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
