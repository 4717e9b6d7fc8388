/* Unmaps the rings of earlier recordings. A thread that was preempted inside the channel may still
 * write to one, so a ring waits here until the channel has no users. */
#ifndef WICK_HOST_SESSION_OLD_RINGS_H
#define WICK_HOST_SESSION_OLD_RINGS_H

#include "wire/ring.h"

/* Takes a ring that is no longer the channel's, and unmaps it now if that is safe. */
void old_rings_add(struct ring ring);

/* Unmaps the rings that have had to wait, if that is safe by now. */
void old_rings_unmap(void);

#endif
