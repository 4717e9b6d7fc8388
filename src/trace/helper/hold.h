/* Keeps a new program before its first instruction, until the worker has set up its sampling. */
#ifndef WICK_TRACE_HELPER_HOLD_H
#define WICK_TRACE_HELPER_HOLD_H

#include "trace/helper/traced_process.h"

/* Takes the place of threads_seize for a process of one thread that is about to make an exec. It
 * posts has_seized once it traces the process, and again once it holds the new program. Returns 0
 * if tracing is to go on, and otherwise an error number: the tracer then lets go by ending. */
int hold_at_exec(struct traced_process *process);

#endif
