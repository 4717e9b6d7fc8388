/* Keeps a record, a signal stack and a timer for each thread of the host. */
#ifndef WICK_HOST_SAMPLING_THREADS_H
#define WICK_HOST_SAMPLING_THREADS_H

#include "host/signal/thread.h"

/* Called by the creator of a thread; NULL if it will not be sampled. Then by the new thread. */
struct thread *threads_prepare(void *start, void *argument, size_t stack_size);
void threads_begin_new(struct thread *thread);

/* Called by a thread that the C library started by itself, before it runs a function of the host's.
 */
void threads_begin_unseen(void *start);

/* The calling thread's record, which is made if need be; or NULL. */
struct thread *threads_self(void);

/* Arms every thread. With find_others, also those that started unseen. */
void threads_arm_all(bool find_others);
void threads_disarm_all(void);

/* Sends the calling thread's last CPU time, since its process is about to end or exec. */
void threads_report_own_end(void);

/* Forgets the threads that a forked child does not have, and the timers. */
void threads_follow_fork(void);

#endif
