/* The reader's own system calls. It has no C library, which would lie where the target's does. */
#ifndef WICK_HOST_READER_SYSTEM_H
#define WICK_HOST_READER_SYSTEM_H

#include "raw_syscall.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>

/* Takes a number and up to six arguments. Returns a negative errno on failure. */
#define SYSTEM_CALL(...) SYSTEM_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...) \
    raw_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* From the linker. */
extern char __executable_start[], _end[];

__attribute__((noreturn)) void system_exit(void);

/* The signal is not blocked while the handler runs, so that may jump out. */
void system_handle_signal(int signal, void (*handler)(int, siginfo_t *, void *));

/* The target's code runs here, and may be anyone's. This leaves it the socket and the target's own
 * memory to read, and no call that a user's rights bear on. Returns false if it cannot. */
bool system_give_up_rights(void);

#endif
