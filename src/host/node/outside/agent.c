/* JavaScript's frames, for the reader process. */
#include "host/reader/agent.h"
#include "host/node/layout.h"
#include "host/node/signal/memo.h"
#include "host/node/signal/walk.h"

static enum agent_opening open_v8(const void *symbol)
{
    if (!v8_learn_layout())
        return AGENT_REFUSED;
    v8_memo = runtime_map_table(MEMO_ENTRIES * sizeof *v8_memo);
    walk_generating_module = (uintptr_t)symbol;
    return v8_memo ? AGENT_OPENED : AGENT_REFUSED;
}

OUTSIDE_AGENT(v8_agent, .symbol = V8_MAJOR_VERSION, .runtime = &v8_runtime, .open = open_v8,
              .refusal = "Only native frames are shown for this build of V8.");
