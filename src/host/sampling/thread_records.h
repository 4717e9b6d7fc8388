/* The pool of thread records. It takes no lock and never calls malloc. */
#ifndef WICK_HOST_SAMPLING_THREAD_RECORDS_H
#define WICK_HOST_SAMPLING_THREAD_RECORDS_H

#include "host/process/own_memory.h"
#include "host/signal/thread.h"

/* A cleared record in the state THREAD_STARTING, or NULL. */
struct thread *thread_record_take(void);
void thread_record_release(struct thread *thread);

/* The record, with its signal stack and the guard page below that. */
struct memory_range thread_record_range(struct thread *thread);

/* Whether the limit on pending signals, which timers count against, leaves us one more. */
bool thread_timer_is_affordable(void);

/* For a thread that ran no destructor of ours: it started unseen, or left by a raw call. */
void thread_record_release_if_dead(struct thread *thread);

/* Tells the worker. cpu_ns is as from meter_read, or 0. */
void thread_send_end(struct thread *thread, int64_t cpu_ns);

#endif
