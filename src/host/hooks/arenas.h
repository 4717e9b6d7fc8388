/* jemalloc frees all blocks of an arena at once when mallctl resets or destroys it. So each sampled
 * block is kept with its arena: the one in mallocx's flags, or else the one that its thread chose.
 */
#ifndef WICK_HOST_HOOKS_ARENAS_H
#define WICK_HOST_HOOKS_ARENAS_H

#include "host/signal/thread.h"

/* The index of the arena that this thread now allocates from, plus one; or 0 if jemalloc chooses.
 */
extern __attribute__((visibility("hidden"))) SIGNAL_SAFE_TLS uint16_t current_arena;

/* Makes the arena in the flags current, if there is one. Returns what to put back. */
static inline uint16_t arenas_enter(uintptr_t flags)
{
    enum { ARENA_SHIFT = 20 };
    uint16_t outer = current_arena;
    current_arena = (uint32_t)flags >> ARENA_SHIFT ?: outer;
    return outer;
}

/* Wraps the controls of the jemalloc in the module, if it is the first to have them. */
void arenas_hook(const void *module);

#endif
