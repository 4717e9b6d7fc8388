/* Slows a traced process for the control run of `wick compare`, as the library slows its host. */
#ifndef WICK_TRACE_HELPER_SLOWDOWN_H
#define WICK_TRACE_HELPER_SLOWDOWN_H

#include "trace/helper/traced_process.h"

bool slowdown_is_on(void);

/* For a thread that has stopped at a tick. Outside a control run it does nothing. Returns the state
 * in which that leaves the tracer. */
enum tracer_state slowdown_spin_traced(struct traced_thread *thread);

#endif
