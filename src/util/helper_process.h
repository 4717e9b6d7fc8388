/* Starts this same executable again, as a helper. A mere fork would hand it other processes' stacks
 * and rings. The helper has a session of its own and takes no signal but a fault, so that neither
 * Ctrl-C, Ctrl-Z nor a signal to a whole service finds it in the middle of its work. It must end
 * when its socket closes. */
#ifndef WICK_UTIL_HELPER_PROCESS_H
#define WICK_UTIL_HELPER_PROCESS_H

#include "wire/ptrace_helper.h"

#include <stdbool.h>
#include <sys/types.h>

struct helper_command {
    char *const *arguments;
    int fds[2];             /* its standard input and output */
    bool keeps_environment; /* which may hold secrets, such as a server's token */
};

/* Returns an error number, or 0. */
int helper_spawn(pid_t *pid, struct helper_command command);

/* For a forked process that must keep nothing of wick's open. closefrom needs glibc 2.34. */
void close_from(int first_fd);

#endif
