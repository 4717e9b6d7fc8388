/* Lets an agent read a runtime's memory while the runtime changes it. A native host gets no fault
 * handler from wick: an agent asks for one with signals_guard_faults. */
#ifndef WICK_HOST_SIGNAL_FAULT_GUARD_H
#define WICK_HOST_SIGNAL_FAULT_GUARD_H

#include "host/signal/thread.h"

/* For a runtime's walk alone. Returns false if SIGSEGV or SIGBUS cut the function short. */
bool fault_guard_run(struct thread *thread, const void *context, void (*function)(void *),
                     void *argument);

/* Does not return if the fault is the guard's. */
void fault_guard_catch(int signal, const siginfo_t *info, const void *context);

#endif
