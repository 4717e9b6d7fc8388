#ifndef WICK_UTIL_LIMITS_H
#define WICK_UTIL_LIMITS_H

/* The worker inherits limits that were meant for the host, and holds descriptors for each process
 * and thread. Not before starting a command, which would inherit the raised ones. */
void raise_own_limits(void);

#endif
