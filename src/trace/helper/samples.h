/* The events that a tracer queues for the worker. */
#ifndef WICK_TRACE_HELPER_SAMPLES_H
#define WICK_TRACE_HELPER_SAMPLES_H

#include "trace/helper/traced_process.h"

/* A sample has two halves, so that its thread can run on after the first. That returns whether the
 * sample is wanted. */
bool sample_capture(struct traced_process *process, struct traced_thread *thread,
                    const cpu_state *state, struct traced_event *event);
void sample_finish(struct traced_process *process, struct traced_thread *thread,
                   struct traced_event *event, bool is_wanted);

void sample_end_of_thread(struct traced_process *process, const struct traced_thread *thread);

#endif
