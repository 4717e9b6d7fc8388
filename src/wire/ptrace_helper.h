/* The name of a helper that stops other processes. It has no "wick" in it, so that
 * `pkill -KILL wick` leaves that helper to finish its step. A host knows wick's tracer by it. */
#ifndef WICK_WIRE_PTRACE_HELPER_H
#define WICK_WIRE_PTRACE_HELPER_H

#define PTRACE_HELPER "ptrace-helper"

#endif
