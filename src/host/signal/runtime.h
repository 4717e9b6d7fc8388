/* Where the agents of language runtimes meet the rest of the library, which names no agent. An
 * agent finds its own way in, fills in a struct runtime and activates it. A process may have
 * several.
 *
 * In return an agent may use what this file declares or includes: the native walk, the fault guard,
 * the ids of functions' names, and system calls. Outside signal context it may also start and stop
 * recordings with host/session/session.h, find its runtime with host/process/symbols.h and
 * private_symbols.h, hook it
 * with host/process/imports.h and exports.h, and report events through host/hooks. */
#ifndef WICK_HOST_SIGNAL_RUNTIME_H
#define WICK_HOST_SIGNAL_RUNTIME_H

#include "host/signal/channel.h"
#include "host/signal/fault_guard.h"
#include "host/signal/function_names.h"
#include "host/signal/kernel.h"
#include "host/signal/thread.h"
#include "host/signal/worker_wait.h"

enum runtime_claim { CLAIM_NONE, CLAIM_WITHOUT_ROOT, CLAIM_WHOLE };

/* These run in signal context, with the channel entered. An agent has one of the first two. It sets
 * state->thread if its runtime knows the thread, and walk.runtime_module if the stack is in it. */
struct runtime {
    /* For frames that lie on the native stack, in generated code. The native walk has ended in this
     * way, and the agent takes it on from there. */
    enum walk_end (*cross)(struct thread *thread, struct runtime_state *state, void *context,
                           enum walk_end end);

    /* For frames that an interpreter keeps elsewhere. The agent walks with runtime_walk_until, and
     * puts its frames in place of the interpreter's. */
    enum runtime_claim (*claim)(struct thread *thread, struct runtime_state *state, void *context);

    /* Optional. Finds the name of which the kernel kept only cut_name. It may be called on another
     * thread, and outside the fault guard, so it reads with runtime_peek. */
    bool (*find_thread_name)(uint64_t runtime_thread, const char *cut_name,
                             char name[WHOLE_THREAD_NAME_BYTES]);

    /* The runtime keeps its threads' names from the kernel. So find_thread_name is called whatever
     * the kernel's name is, and as soon as state->thread changes. */
    bool names_threads;

    /* Optional, and not in signal context. A recording samples the heap or times locks, as the
     * channel says: the agent hooks what the C library's functions do not see. */
    void (*hook_events)(void);
};

/* Filled from the start, and never emptied. */
extern _Atomic(const struct runtime *) active_runtimes[MAX_RUNTIMES];

/* Goes on from walk_begin with every runtime's help. Returns whether the stack reached its root. */
bool runtime_walk(struct thread *thread, void *context);

/* As walk_native_until, but through the generated code of the runtimes that cross it. */
enum walk_end runtime_walk_until(struct thread *thread, void *context, uint32_t depth);

/* Whether a walk is made by the reader process, for a thread that may move on at any time. */
bool runtime_walks_sleeper(const struct thread *thread);

/* Copies memory of this process that may be unmapped. Returns how much was readable. */
size_t runtime_peek(void *to, uint64_t address, size_t size);

/* The rest is not for signal context. */

/* Cleared memory that is never freed, or NULL. For large tables, which as statics would count
 * against the limits of every host. */
void *runtime_map_table(size_t size);

/* Calls found once, now or when a library that exports the symbol is loaded. */
void runtime_await_symbol(const char *symbol, void (*found)(void));

/* The same, but again whenever such a library is loaded, for one that its host may unload. */
void runtime_follow_symbol(const char *symbol, void (*found)(void));

/* For the library: a module that holds this address is about to run its constructors. */
void runtime_meet_module(const void *address);

/* Puts the fault guard ahead of the runtime's own handlers, and sends every sample its way. Fails
 * for want of memory. */
bool runtime_activate(const struct runtime *runtime);

#endif
