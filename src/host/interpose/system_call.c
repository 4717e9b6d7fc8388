/* syscall() and prctl(), through which programs install seccomp filters, and sometimes fork. */
#include "host/interpose/exec.h"
#include "host/interpose/next.h"
#include "host/sandbox.h"
#include "host/session.h"
#include "host/signals.h"
#include "raw_syscall.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Not through NEXT: allocators call syscall() while they start, when dlsym cannot allocate. */
static long call(long number, const long *argument)
{
    long result = raw_syscall(number, argument[0], argument[1], argument[2], argument[3],
                              argument[4], argument[5]);
    if (result < 0 && result > -4096) {
        errno = (int)-result;
        return -1;
    }
    return result;
}

static long call_sandboxing(long number, const long *argument, bool strict)
{
    struct seccomp_filter *filter = sandbox_prepare(strict, (const void *)argument[2]);
    long result = call(number, argument);
    if (result < 0 && filter)
        filter->length = 0;
    return result;
}

static long call_forking(long number, const long *argument)
{
    long result = call(number, argument);
    if (result != 0)
        return result;
    uint64_t flags = number == SYS_clone    ? (uint64_t)argument[0]
                     : number == SYS_clone3 ? *(const uint64_t *)argument[0]
                                            : 0;
    if (!(flags & (CLONE_VM | CLONE_SETTLS)))
        session_follow_fork(!(flags & CLONE_FILES));
    return 0;
}

static long dispatch(long number, const long *argument)
{
    switch (number) {
    case SYS_prctl:
        if ((int)argument[0] != PR_SET_SECCOMP)
            break;
        return call_sandboxing(number, argument, (int)argument[1] == SECCOMP_MODE_STRICT);
    case SYS_seccomp:
        /* libseccomp tests for features with calls that cannot succeed. */
        if ((int)argument[0] == SECCOMP_SET_MODE_STRICT && !(int)argument[1] && !argument[2])
            return call_sandboxing(number, argument, true);
        if ((int)argument[0] == SECCOMP_SET_MODE_FILTER)
            return call_sandboxing(number, argument, false);
        break;
#ifdef SYS_fork
    case SYS_fork:
#endif
    case SYS_clone:
    case SYS_clone3:
        return call_forking(number, argument);
    case SYS_tgkill:
        if (signals_send_own((pid_t)argument[0], (pid_t)argument[1], (int)argument[2]))
            return 0;
        break;
    case SYS_execve:
    case SYS_execveat:
        exec_begin("");
        call(number, argument);
        exec_failed();
        return -1;
    default:
        break;
    }
    return call(number, argument);
}

long syscall(long number, ...)
{
    long argument[6];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < 6; i++)
        argument[i] = va_arg(rest, long);
    va_end(rest);
    return dispatch(number, argument);
}

int prctl(int option, ...)
{
    long argument[6] = {option};
    va_list rest;
    va_start(rest, option);
    for (int i = 1; i < 5; i++)
        argument[i] = va_arg(rest, long);
    va_end(rest);
    if (option == PR_SET_SECCOMP)
        return (int)dispatch(SYS_prctl, argument);
    return NEXT(prctl)(option, argument[1], argument[2], argument[3], argument[4]);
}
