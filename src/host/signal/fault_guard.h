/* Lets an agent read a runtime's memory while the runtime changes it. A native host gets no fault
 * handler from wick: that comes with runtime_activate. */
#ifndef WICK_HOST_SIGNAL_FAULT_GUARD_H
#define WICK_HOST_SIGNAL_FAULT_GUARD_H

#include "host/signal/thread.h"

/* For a runtime's walk alone. Returns false if SIGSEGV or SIGBUS cut the function short. */
bool fault_guard_run(struct thread *thread, const void *context, void (*function)(void *),
                     void *argument);

/* For a runtime that is about to exit. From now on, another thread that faults waits some seconds
 * before the host's handler gets the fault, and so is most likely gone with the process. */
void fault_guard_delay_others(void);

/* Does not return if the fault is the guard's. */
void fault_guard_catch(int signal, const siginfo_t *info, const void *context);

#endif
