#ifndef WICK_HOST_INTERPOSE_SIGNAL_MASKS_H
#define WICK_HOST_INTERPOSE_SIGNAL_MASKS_H

#include "host/process/caller_memory.h"

#include <signal.h>
#include <stdint.h>

/* The kernel reads only the first word of a set. */
static inline bool can_read_set(const sigset_t *set)
{
    return caller_can_read(set, sizeof(uint64_t));
}

/* A handler that ends a wait such as sigsuspend inherits the wait's mask, which may really block
 * ticks. This lets them through again, so that a pending one does not pass for the host's signal.
 */
void collect_held_tick(void);

/* Returns the signals to name in place of the host's, and may change how. */
uint64_t mask_change_begin(int *how, uint64_t named);

/* The calling thread is about to wait for the borrowed signal. */
void signal_use_begin(void);

/* Only signals that the kernel itself blocks wait for a signalfd. */
void signalfd_begin(uint64_t watched);

#endif
