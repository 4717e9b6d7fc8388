/* What a tracer does to a thread that is in a ptrace stop. */
#ifndef WICK_TRACE_TRACEE_H
#define WICK_TRACE_TRACEE_H

#include "traced_calls.h"

#include <errno.h>
#include <signal.h>

enum { SYSCALL_STOP = SIGTRAP | 0x80 };

/* Returns false if the thread has gone. */
bool tracee_get(pid_t tid, struct user_regs_struct *registers);
bool tracee_set(pid_t tid, const struct user_regs_struct *registers);

/* The call that the thread is returning from, or a negative number. */
long tracee_call(pid_t tid, struct user_regs_struct registers, uint64_t arguments[6]);

/* Asks a thread, which may be asleep in a call, to stop. */
bool tracee_interrupt(pid_t tid);

/* Has a call that the stop has failed with EINTR start again. */
void tracee_undo_interruption(pid_t tid, struct user_regs_struct *registers);

/* A signal that a process ignores wakes it if it is traced. False if that could not be undone. */
bool tracee_is_safe(pid_t pid);

/* Returns the stop's status, or -1. */
int tracee_await_stop(pid_t pid, pid_t tid);

#endif
