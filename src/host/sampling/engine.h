/* Where ticks come from: a CPU timer for each thread, or as the last resort setitimer's one for the
 * process. The worker adds perf events from outside, so that the host holds no descriptor. */
#ifndef WICK_HOST_SAMPLING_ENGINE_H
#define WICK_HOST_SAMPLING_ENGINE_H

#include "common/options.h"
#include "host/signal/thread.h"

/* The signal of the first engine that works, from the wanted one on; or 0. */
int engine_choose_signal(enum engine wanted);

/* Starts the thread's meter and ticks, and tells the worker. The thread need not be the caller. */
void engine_arm(struct thread *thread, bool is_new);

/* For the process as a whole. Also called around an exec. */
void engine_start(void);
void engine_stop(void);

#endif
