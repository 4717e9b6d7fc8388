/* Walks the stack of a sleeping thread from another thread. A signal would end the sleep. */
#ifndef WICK_HOST_SIGNAL_PROXY_H
#define WICK_HOST_SIGNAL_PROXY_H

#include "host/signal/thread.h"

struct proxy {
    /* Of the one thread that walks for others. Its faults are told by the stack they occur on,
     * since it may be using the sleeper's thread-local storage. */
    uint64_t stack_low, stack_top;
    struct thread *scratch; /* stands in for the sleeper's record */
};
extern struct proxy proxy;

/* All that the kernel tells of a sleeping thread. thread_pointer is 0 if it is not known. */
struct sleeper {
    uint64_t pc, sp, thread_pointer;
};

/* Leaves the frames in proxy.scratch->frames[0], and returns how many. They are garbage if the
 * thread has woken meanwhile. Needs the channel entered. */
uint32_t proxy_walk(struct thread *thread, struct sleeper sleeper);

#endif
