/* Where the agent of a language runtime meets the rest of the library, which names no agent. An
 * agent finds its own way in, fills in a struct runtime and activates it. A process has one at
 * most.
 *
 * In return an agent may use what this file declares or includes: the native walk, the fault guard,
 * the channel for its functions' names, and system calls. Outside signal context it may also start
 * and stop recordings with host/session/session.h, find its runtime with
 * host/process/symbols.h, and hook it with host/process/imports.h. */
#ifndef WICK_HOST_SIGNAL_RUNTIME_H
#define WICK_HOST_SIGNAL_RUNTIME_H

#include "host/signal/channel.h"
#include "host/signal/fault_guard.h"
#include "host/signal/kernel.h"
#include "host/signal/thread.h"

/* Both run in signal context, with the channel entered. */
struct runtime {
    /* Stands in for walk_all: thread->walk has begun at the interrupted frame. Returns whether the
     * stack reached its root. It sets thread->runtime_thread if the runtime knows the thread. */
    bool (*walk)(struct thread *thread, void *context);

    /* Finds the name of which the kernel kept only cut_name. It may be called on another thread,
     * and outside the fault guard, so it reads with runtime_peek. */
    bool (*find_thread_name)(uint64_t runtime_thread, const char *cut_name,
                             char name[WHOLE_THREAD_NAME_BYTES]);
};

extern _Atomic(const struct runtime *) active_runtime;

/* Grows when an agent can name frames that it could not before. A sleeping thread's stack, which is
 * otherwise walked once, is then walked again. */
extern _Atomic uint32_t runtime_generation;

/* Whether a walk is made for a sleeping thread by another. The sleeper may wake at any time. */
bool runtime_walks_sleeper(const struct thread *thread);

/* Copies memory of this process that may be unmapped. Returns how much was readable. */
size_t runtime_peek(void *to, uint64_t address, size_t size);

/* The rest is not for signal context. */

/* Cleared memory that is never freed, or NULL. For large tables, which as statics would count
 * against the limits of every host. */
void *runtime_map_table(size_t size);

/* Puts the fault guard ahead of the runtime's own handlers, and sends every sample its way. */
void runtime_activate(const struct runtime *runtime);

#endif
