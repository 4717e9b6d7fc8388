/* event=wall, in a process with a language runtime. The worker samples sleeping threads from
 * outside, but only code in the process can read a runtime's frames: so a thread of ours takes
 * over. All of these do nothing for another event, or without a runtime. */
#ifndef WICK_HOST_SAMPLING_WALL_H
#define WICK_HOST_SAMPLING_WALL_H

#include "host/process/own_memory.h"
#include "host/signal/thread.h"

/* Of the thread that samples sleepers, while it runs. */
extern struct memory_range wall_stack;

void wall_start(void);

/* Returns whether the thread was running. Once it returns, the kernel knows it no more. */
bool wall_stop(void);

/* In a forked child, which does not have the thread. */
void wall_forget(void);

/* Sends what has been added up for a thread. Needs the channel entered. */
void wall_flush(struct thread *thread);

#endif
