#ifndef WICK_HOST_INTERPOSE_SIGNAL_MASKS_H
#define WICK_HOST_INTERPOSE_SIGNAL_MASKS_H

#include <stdint.h>

/* Returns the signals to name in place of the host's, and may change how. */
uint64_t mask_change_begin(int *how, uint64_t named);

/* The calling thread is about to wait for the borrowed signal. */
void signal_use_begin(void);

/* Only signals that the kernel itself blocks wait for a signalfd. */
void signalfd_begin(uint64_t watched);

#endif
