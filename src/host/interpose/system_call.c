/* syscall() and prctl(), through which programs install seccomp filters, and reach past the
 * C library's other functions. */
#include "host/interpose/exec.h"
#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/session/sandbox.h"
#include "host/session/session.h"
#include "host/signal/host_signal.h"
#include "raw_syscall.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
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

static long call_exec(long number, const long *argument)
{
    long changed[6];
    memcpy(changed, argument, sizeof changed);
    long *envp = &changed[number == SYS_execve ? 2 : 3];
    *envp = (long)ENVIRONMENT_FOR_EXEC((char **)*envp);
    exec_begin("");
    call(number, changed);
    exec_failed();
    return -1;
}

/* The kernel's struct sigaction. */
struct raw_action {
    void *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static long change_action(int number, const struct raw_action *action, struct raw_action *old)
{
    struct sigaction converted, before;
    if (action)
        converted = (struct sigaction){.sa_handler = action->handler,
                                       .sa_mask = set_of_word(action->mask),
                                       .sa_flags = (int)action->flags};
    int result = sigaction(number, action ? &converted : NULL, &before);
    if (result == 0 && old)
        *old = (struct raw_action){(void *)before.sa_handler, before.sa_flags, before.sa_restorer,
                                   first_word(&before.sa_mask)};
    return result;
}

/* Bad arguments, by which some programs probe memory, are for the kernel to refuse. */
static bool is_usable(long pointer)
{
    return !pointer || memory_is_readable(pointer);
}

static long call_signalling(long number, const long *argument)
{
    sigset_t set;
    int tick = host_signals.tick;
    if (number == SYS_rt_sigaction && (int)argument[0] == tick && argument[3] == 8 &&
        is_usable(argument[1]))
        return change_action(tick, (const void *)argument[1], (void *)argument[2]);
    if (number == SYS_rt_sigprocmask && (unsigned)argument[0] <= SIG_SETMASK && argument[3] == 8 &&
        is_usable(argument[1]) && is_usable(argument[2])) {
        set = set_of_word(argument[1] ? *(const unaligned_word *)argument[1] : 0);
        return sigprocmask((int)argument[0], argument[1] ? &set : NULL, (sigset_t *)argument[2]);
    }
    if (number == SYS_signalfd4 && argument[2] == 8 && memory_is_readable(argument[1])) {
        set = set_of_word(*(const unaligned_word *)argument[1]);
        return signalfd((int)argument[0], &set, (int)argument[3]);
    }
    if (number == SYS_sigaltstack && is_usable(argument[0]) && is_usable(argument[1]))
        return sigaltstack((const stack_t *)argument[0], (stack_t *)argument[1]);
    return call(number, argument);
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
    case SYS_rt_sigaction:
    case SYS_rt_sigprocmask:
    case SYS_signalfd4:
    case SYS_sigaltstack:
        if (host_signals.tick)
            return call_signalling(number, argument);
        break;
    case SYS_tgkill:
        if (signals_send_own((pid_t)argument[0], (pid_t)argument[1], (int)argument[2], NULL))
            return 0;
        break;
    case SYS_execve:
    case SYS_execveat:
        return call_exec(number, argument);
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
