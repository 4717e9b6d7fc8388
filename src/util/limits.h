#ifndef WICK_UTIL_LIMITS_H
#define WICK_UTIL_LIMITS_H

#include <stdbool.h>

/* The worker inherits limits that were meant for the host, and holds descriptors for each process
 * and thread. Not before starting a command, which would inherit the raised ones. */
void raise_own_limits(void);

/* Whether a descriptor's number shows that over 1/divisor of those allowed are in use. */
bool is_past_share_of_descriptors(int fd, int divisor);

#endif
