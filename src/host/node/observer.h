/* Has V8 call back after a chosen number of bytes has been allocated in its heap. */
#ifndef WICK_HOST_NODE_OBSERVER_H
#define WICK_HOST_NODE_OBSERVER_H

#include "host/node/api.h"

#include <stddef.h>

/* The table of virtual functions of V8's AllocationObserver. Each space of the heap counts its own
 * bytes. When they run out it calls step, with an object that is not yet filled in, and then
 * next_step_bytes. Neither may allocate in that heap. */
struct allocation_observer {
    void (*destructors[2])(void *self); /* which are never called */
    void (*step)(void *self, int bytes_since_step, uint64_t address, size_t size);
    intptr_t (*next_step_bytes)(void *self);
};

/* Each space's first step comes after no more than this. */
enum { FIRST_STEP_BYTES = 15 };

/* For the isolate's own thread, in an interrupt. The observer stays for the isolate's life. */
bool observer_add(struct isolate *isolate, const struct allocation_observer *observer);

#endif
