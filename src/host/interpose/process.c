/* Ways to make, move or end a process that run no atfork handler and no destructor. */
#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/session/session.h"
#include "host/signal/channel.h"

#include <errno.h>
#include <stdarg.h>

pid_t _Fork(void)
{
    pid_t pid = NEXT(_Fork)();
    if (pid == 0)
        session_follow_fork(true);
    return pid;
}

struct clone_start {
    int (*function)(void *);
    void *argument;
    int flags;
};

static int run_clone(void *copied)
{
    const struct clone_start *start = copied;
    session_follow_fork(!(start->flags & CLONE_FILES));
    return start->function(start->argument);
}

int clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
{
    va_list rest;
    va_start(rest, argument);
    pid_t *parent_tid = va_arg(rest, pid_t *);
    void *tls = va_arg(rest, void *);
    pid_t *child_tid = va_arg(rest, pid_t *);
    va_end(rest);

    if (!function || flags & (CLONE_VM | CLONE_SETTLS))
        return NEXT(clone)(function, stack, flags, argument, parent_tid, tls, child_tid);
    struct clone_start start = {function, argument, flags}; /* the child has its own copy */
    return NEXT(clone)(run_clone, stack, flags, &start, parent_tid, tls, child_tid);
}

void _exit(int status)
{
    session_report_exit();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

void _Exit(int status)
{
    session_report_exit();
    NEXT(_Exit)(status);
    __builtin_unreachable();
}
