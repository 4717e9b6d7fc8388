/* Finds Node's V8 in the process. */
#include "host/hooks/mappings.h"
#include "host/node/layout.h"
#include "host/node/objects.h"
#include "host/node/signal/heap.h"
#include "host/node/signal/memo.h"
#include "host/node/signal/walk.h"
#include "host/process/symbols.h"
#include "host/session/session.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static void hook_events(void)
{
    mappings_leave_to(CAUSE_RUNTIME, symbol_find(V8_MAJOR_VERSION));
    if (channel.samples_heap)
        v8_objects_hook(symbol_find(V8_MAJOR_VERSION));
}

static void activate(void)
{
    if (!v8_learn_layout()) {
        const int *minor = symbol_find(V8_MINOR_VERSION);
        char note[160];
        snprintf(note, sizeof note,
                 "Only native frames are shown for this build of V8 %d.%d: wick knows those of "
                 "Node 20, 22 and 24 to 26.",
                 v8.major, minor ? *minor : 0);
        channel_note(note);
        return;
    }
    snprintf(v8.perf_map, sizeof v8.perf_map, "/tmp/perf-%d.map", getpid());
    v8_runtime.hook_events = hook_events;
    v8_memo = runtime_map_table(MEMO_ENTRIES * sizeof *v8_memo);
    if (v8_memo && runtime_activate(&v8_runtime))
        walk_generating_module = (uintptr_t)symbol_find(V8_MAJOR_VERSION);
    else
        channel_note("Only native frames are shown: there is no memory for JavaScript's.");
}

__attribute__((constructor)) static void look_for_v8(void)
{
    int saved_errno = errno;
    session_start_from_environment();
    runtime_await_symbol(V8_MAJOR_VERSION, activate);
    errno = saved_errno;
}
