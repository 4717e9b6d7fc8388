/* Threads that were running before wick was, and so passed through no wrapper of ours. */
#ifndef WICK_HOST_SAMPLING_EARLIER_THREADS_H
#define WICK_HOST_SAMPLING_EARLIER_THREADS_H

#include "host/signal/thread.h"

/* Gives each a record in the state THREAD_FOUND. */
void find_earlier_threads(void);

/* Fills in the bounds of the main thread's stack. */
void find_main_stack(struct thread *thread);

#endif
