/* A runtime frees every object as it shuts down, and then no leak would be left to show. So from
 * that moment the live heap stays as it is, unless the program turns out to go on without it. */
#ifndef WICK_HOST_HOOKS_SHUTDOWN_H
#define WICK_HOST_HOOKS_SHUTDOWN_H

#include <stdbool.h>
#include <stdint.h>

/* An agent sets this. It is asked on any thread, and inside the allocator. */
extern bool (*runtime_is_shutting_down)(void);

/* Whether an allocation or a free that happens now is to be left out of the live heap. */
bool shutdown_is_under_way(void);

/* Whether that has happened, so that resident memory has been read for the last time. */
bool shutdown_holds_heap(void);

/* An agent says that the runtime has shut down, and returns to the program that embeds it. */
void shutdown_end(void);

/* For each sampled allocation, and with 0 at the exit. Returns true once, when the program has gone
 * on for a while since shutdown_end. The caller then releases the blocks that were held. */
bool shutdown_is_outlived(uint64_t allocated_bytes);

/* For a new ring. */
void shutdown_reset(void);

#endif
