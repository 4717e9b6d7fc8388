/* The CPU timers that a tracer has a process make for its own threads. */
#ifndef WICK_TRACE_HELPER_TIMERS_H
#define WICK_TRACE_HELPER_TIMERS_H

#include "trace/helper/traced_process.h"

/* Whether the thread has stopped for the tick of such a timer. It counts the tick. */
bool timers_have_ticked(struct traced_process *process, struct traced_thread *thread, int status);

/* Whether a tick is queued for a thread that has stopped for something else. */
bool timers_have_waiting_tick(const struct traced_thread *thread);

/* Lists as spent the timers that an earlier tracer has left, if /proc tells them. */
void timers_find_spent(struct traced_process *process);

/* Takes the thread's timer away, to be deleted with the next update. */
void timers_spend(struct traced_process *process, struct traced_thread *thread);
void timers_spend_all(struct traced_process *process);

bool timers_need_update(const struct traced_process *process);

/* Borrows a thread, in a stop that it would not have had alone, to make and delete the timers of
 * all. Returns the state in which that leaves the tracer. */
enum tracer_state timers_update(struct traced_process *process, struct traced_thread *thread);

#endif
