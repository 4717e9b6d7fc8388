/* Where the agent of a language runtime plugs into sampling. A process has at most one. */
#ifndef WICK_HOST_SIGNAL_RUNTIME_H
#define WICK_HOST_SIGNAL_RUNTIME_H

#include "host/signal/thread.h"

struct runtime {
    /* Signal context, with the channel entered. Stands in for walk_all: thread->walk has begun at
     * the interrupted frame. Returns whether the stack reached its root. */
    bool (*walk)(struct thread *thread, void *context);
};

extern _Atomic(const struct runtime *) active_runtime;

#endif
