/* The names that a program gives its Workers. Node 20 and 22 keep them from the kernel. */
#ifndef WICK_HOST_NODE_SIGNAL_WORKER_NAME_H
#define WICK_HOST_NODE_SIGNAL_WORKER_NAME_H

#include "host/signal/runtime.h"

enum { NO_WORKER = 1 };

/* Takes the stack pointer of a thread's oldest frame. Returns where the name is kept, for the
 * thread's life, or NO_WORKER. */
uint64_t worker_name_locate(uint64_t root_sp);

/* Node starts a Worker's thread with the Worker as its argument, so the name can be had before any
 * JavaScript runs. Returns 0 if it is not found there. */
uint64_t worker_name_locate_at_start(const struct thread *thread);

/* As struct runtime's find_thread_name. */
bool worker_name_read(uint64_t location, const char *kernel_name,
                      char name[WHOLE_THREAD_NAME_BYTES]);

#endif
