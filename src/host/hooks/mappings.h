/* Tells the worker who has mapped which memory. The worker finds out how much of it is resident. */
#ifndef WICK_HOST_HOOKS_MAPPINGS_H
#define WICK_HOST_HOOKS_MAPPINGS_H

#include "host/signal/thread.h"
#include "wire/records.h"

/* Wraps mmap, munmap, mremap, madvise and sbrk, if the module with the address exports them. */
void mappings_hook(const void *module);

/* What the module with the address maps is an allocator's or a runtime's heap. The blocks in it are
 * counted, so the mapping is not. */
void mappings_leave_to(enum memory_cause cause, const void *module);

/* While this is set, that also holds for what the thread maps: it is a runtime's heap. */
extern SIGNAL_SAFE_TLS bool thread_maps_runtime_heap;

#endif
