/* A handler ends a blocking write that has already moved some bytes, and the call returns that
 * count. For a signal that the host would never have noticed, wick moves the rest. */
#ifndef WICK_HOST_SIGNAL_TRANSFER_H
#define WICK_HOST_SIGNAL_TRANSFER_H

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

/* Whether the context has just returned from a call that may have more to move. */
bool transfer_was_cut_short(const ucontext_t *context);

/* Runs as a handler of the host's would, so that the host's signals can still end the call. */
void transfer_finish(int signal, siginfo_t *info, void *context);

#endif
