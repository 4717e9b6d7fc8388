/* Asks Ruby to run the agent's job at the calling thread's next check for interrupts. */
#ifndef WICK_HOST_RUBY_SIGNAL_JOB_H
#define WICK_HOST_RUBY_SIGNAL_JOB_H

#include "host/signal/runtime.h"

/* For a thread that has Ruby frames, and was stopped at this native one. It may decline. */
void job_request(struct thread *thread, uint64_t leaf_word);

/* The same from one of Ruby's threads, outside a signal handler. */
void job_post(void);

#endif
