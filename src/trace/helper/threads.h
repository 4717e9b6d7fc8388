/* Keeps track of a traced process's threads, and of where they sleep. */
#ifndef WICK_TRACE_HELPER_THREADS_H
#define WICK_TRACE_HELPER_THREADS_H

#include "trace/helper/traced_process.h"

#include <sys/ptrace.h>

#define THREAD_TRACE_OPTIONS (PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC)

/* Stops nobody. Returns an error number, or 0. */
int threads_seize(struct traced_process *process);

struct traced_thread *threads_add(struct traced_process *process, pid_t tid);

/* Looks at a few, so that a call which a signal wakes later can keep its deadline. Returns
 * false if the tracer must let go at once. */
bool threads_look(struct traced_process *process);

/* Asks the thread to stop that a stop disturbs least, unless it would harm them all. */
void threads_interrupt_one(struct traced_process *process);

#endif
