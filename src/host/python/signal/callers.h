/* Puts a running asyncio task under the suspended frames that await it. */
#ifndef WICK_HOST_PYTHON_SIGNAL_CALLERS_H
#define WICK_HOST_PYTHON_SIGNAL_CALLERS_H

#include "host/signal/runtime.h"

/* frame was just pushed. If it is the coroutine of a running task, its awaiters follow, and the
 * result is true. This runs under the fault guard, and a fault among the awaiters loses only them.
 */
bool callers_push(struct thread *thread, const void *context, uint64_t thread_state,
                  uint64_t frame);

#endif
