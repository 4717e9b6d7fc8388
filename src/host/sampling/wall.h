/* event=wall. Ticks still sample the time that threads run. A thread of ours adds the time that
 * they do not, without disturbing them. All of these do nothing for any other event. */
#ifndef WICK_HOST_SAMPLING_WALL_H
#define WICK_HOST_SAMPLING_WALL_H

#include "host/signal/thread.h"

void wall_start(void);

/* Returns whether the thread was running. Once it returns, the kernel knows it no more. */
bool wall_stop(void);

/* In a forked child, which does not have the thread. */
void wall_forget(void);

/* Sends what has been added up for a thread. Needs the channel entered. */
void wall_flush(struct thread *thread);

#endif
