/* A handler ends most sleeps with EINTR, even if the host has none and would have slept on. */
#ifndef WICK_HOST_SIGNAL_SLEEP_H
#define WICK_HOST_SIGNAL_SLEEP_H

#include "host/signal/thread.h"

#include <signal.h>
#include <stdbool.h>

/* The number of the system call that the context has just returned from, or -1 if none is known. */
long call_before(const ucontext_t *context);

/* Has the context make its call again, if it was in one. Returns true instead if only
 * sleep_finish can go on with it, since the kernel keeps the deadline until sigreturn. */
bool sleep_resume(ucontext_t *context);

/* Whether the context has been woken from such a sleep. Resuming one is never wrong: after a
 * handler of the host's, the kernel ends it with EINTR again. */
bool sleep_has_deadline(const ucontext_t *context);

/* For ticks that come inside calls, as gVisor's do. A tick may also meet the EINTR of another
 * signal, so this holds only for sleeps that end by themselves. */
bool sleep_is_ended_by_tick(const ucontext_t *context);

/* Runs as a handler of the host's would, with the signal blocked, and after ticks_hold. */
void sleep_finish(int signal, siginfo_t *info, void *context);

/* The return from any handler makes the kernel forget that deadline, so a tick that could not be
 * held says if it may have. The sleep then starts again, where the CPU allows that. */
struct sleep_state {
    bool is_resuming, has_lost_deadline;
};
extern SIGNAL_SAFE_TLS struct sleep_state sleep_state;

#endif
