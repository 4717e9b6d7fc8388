/* A stop wakes a thread from its system call. So does a signal that the thread ignores, while it is
 * traced. This file has the call go on as if neither had happened, with its deadline and its bytes.
 * What is left of the call becomes a detour, which needs no tracer. */
#ifndef WICK_PTRACE_WAKEUP_H
#define WICK_PTRACE_WAKEUP_H

#include "ptrace/sleep.h"

/* What else happens to the thread before it goes on. */
enum wakeup_cause { WOKEN_BY_TRACING, WOKEN_FOR_SYSTEM_CALLS, WOKEN_FOR_FUNCTIONS };

/* For a thread in a stop that it would not have had alone. `sleep` is the last look at it. The
 * thread may be in another stop afterwards, such as that of its job. */
void wakeup_resume(const struct tracee *tracee, const struct thread_sleep *sleep,
                   enum wakeup_cause cause);

/* For a thread that is about to run a handler: ends a resumed call as the signal would have ended
 * the program's own. */
void wakeup_yield(const struct tracee *tracee);

/* For a thread that is about to leave a stop that it would not have had alone. A tick that has
 * fallen due must not end its call. The thread may be in another stop afterwards. */
void wakeup_outrun_ticks(const struct tracee *tracee, const struct thread_sleep *sleep);

/* A cheap look at whether the thread has such a tick. */
bool wakeup_has_waiting_tick(const struct tracee *tracee);

/* For a stop at a signal: resumes the call if that is ignored, and yields to the handler of any but
 * a tick. Returns the signal to pass on, or 0. */
int wakeup_answer_signal(const struct tracee *tracee, const struct thread_sleep *sleep, int signal);

/* Replaces a copy of the registers of a thread whose call goes on as a detour by those of the
 * program's own code. */
void wakeup_see_through(const struct tracee *tracee, cpu_state *state);

#endif
