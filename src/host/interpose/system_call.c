/* syscall() and prctl(), through which programs install seccomp filters, and reach past the
 * C library's other functions. */
#include "host/hooks/turns.h"
#include "host/hooks/waits.h"
#include "host/interpose/exec.h"
#include "host/interpose/signal_masks.h"
#include "host/process/caller_memory.h"
#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/session/sandbox.h"
#include "host/session/session.h"
#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

#ifdef __GLIBC__
#define PTRACE_REQUEST_TYPE enum __ptrace_request
#else
#define PTRACE_REQUEST_TYPE int
#endif

static long call(long number, const long *argument)
{
    return NEXT(syscall)(number, argument[0], argument[1], argument[2], argument[3], argument[4],
                         argument[5]);
}

static long call_sandboxing(long number, const long *argument, bool strict)
{
    struct seccomp_filter *filter = sandbox_prepare(strict, (const void *)argument[2]);
    long result = call(number, argument);
    sandbox_finish(filter, result >= 0);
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
    struct program program = {.directory = number == SYS_execve ? AT_FDCWD : (int)argument[0],
                              .path = (const char *)argument[number == SYS_execveat]};
    return EXEC(program, (char **)*envp, (*envp = (long)new_envp, call(number, changed)));
}

static long change_action(int number, const struct host_action *action, struct host_action *old)
{
    struct sigaction converted, before;
    if (number == SPARE_SIGNAL) { /* which the C library's function refuses */
        struct host_action previous = host_action_get(number);
        if (action)
            host_action_set(number, *action);
        return give_to_caller(old, &previous, sizeof previous);
    }
    if (action)
        converted = (struct sigaction){.sa_handler = action->handler,
                                       .sa_mask = set_of_word(action->mask),
                                       .sa_flags = (int)action->flags};
    if (sigaction(number, action ? &converted : NULL, &before) < 0)
        return -1;
    struct host_action previous = {(void *)before.sa_handler, (unsigned)before.sa_flags,
                                   before.sa_restorer, first_word(&before.sa_mask)};
    return give_to_caller(old, &previous, sizeof previous);
}

static long change_mask(const long *argument)
{
    unaligned_word *set = (void *)argument[1], *old = (void *)argument[2];
    int how = (int)argument[0];
    uint64_t named = set ? mask_change_begin(&how, *set) : 0;
    long result =
        call(SYS_rt_sigprocmask, (const long[6]){how, set ? (long)&named : 0, argument[2], 8});
    if (result == 0 && old)
        *old = mask_for_host(*old);
    return result;
}

/* Bad arguments, by which some programs probe memory, are for the kernel to refuse. */
static bool is_usable(long pointer, size_t size)
{
    return !pointer || caller_can_read((const void *)pointer, size);
}

static long call_signalling(long number, const long *argument)
{
    int first = (int)argument[0];
    bool is_ours =
        first == host_signals.borrowed || (carries_ticks(first) && !in_borrowed_memory());
    if (number == SYS_rt_sigaction && first && is_ours && argument[3] == 8 &&
        is_usable(argument[1], sizeof(struct host_action)))
        return change_action(first, (const void *)argument[1], (void *)argument[2]);
    if (number == SYS_rt_sigprocmask && (unsigned)first <= SIG_SETMASK && argument[3] == 8 &&
        is_usable(argument[1], 8))
        return change_mask(argument);
    if (number == SYS_signalfd4 && caller_can_read((const void *)argument[1], 8))
        signalfd_begin(*(const unaligned_word *)argument[1]);
    if (number == SYS_sigaltstack)
        return sigaltstack((const stack_t *)argument[0], (stack_t *)argument[1]);
    return call(number, argument);
}

/* A tracer would see its tracee stop for each tick. */
static void prepare_tracing(long request, pid_t tid)
{
    if (request == PTRACE_TRACEME)
        session_leave();
    else if (request == PTRACE_ATTACH || request == PTRACE_SEIZE)
        session_dismiss(tid);
}

/* The locks of Rust and Abseil are made of this. */
static long call_futex(const long *argument)
{
    int command = (int)argument[1] & FUTEX_CMD_MASK;
    if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
        return call(SYS_futex, argument);
    struct wait wait = wait_begin(WAIT_MAYBE_IDLE);
    long result = call(SYS_futex, argument);
    wait_end(wait);
    return result;
}

static void prepare_prctl(int option, long value)
{
    enum { SET_SYSCALL_USER_DISPATCH = 59 }; /* which older headers lack */
    if (option == SET_SYSCALL_USER_DISPATCH && value)
        sandbox_prepare_dispatch();
    else if (option == PR_SET_TSC && (int)value != PR_TSC_ENABLE)
        kernel_access.lacks_cycle_counter = true;
}

static long call_renaming(const long *argument)
{
    long result = call(SYS_prctl, argument);
    thread_renamings++;
    return result;
}

static long dispatch(long number, const long *argument)
{
    switch (number) {
    case SYS_prctl:
        prepare_prctl((int)argument[0], argument[1]);
        if ((int)argument[0] == PR_SET_NAME)
            return call_renaming(argument);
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
    case SYS_futex:
        if (channel.times_locks)
            return call_futex(argument);
        break;
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return TIMED_POLL((int)argument[0], (void *)argument[1], (int)argument[2],
                          number == SYS_epoll_pwait2 || (int)argument[3], call(number, argument));
    case SYS_close:
        turns_forget((int)argument[0]);
        break;
    case SYS_mlockall:
        return mlockall((int)argument[0]);
    case SYS_ptrace:
        prepare_tracing(argument[0], (pid_t)argument[1]);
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
    prepare_prctl(option, argument[1]);
    int result = NEXT(prctl)(option, argument[1], argument[2], argument[3], argument[4]);
    if (option == PR_SET_NAME)
        thread_renamings++;
    return result;
}

long ptrace(PTRACE_REQUEST_TYPE request, ...)
{
    va_list rest;
    va_start(rest, request);
    pid_t tid = va_arg(rest, pid_t);
    void *address = va_arg(rest, void *), *data = va_arg(rest, void *);
    va_end(rest);
    prepare_tracing(request, tid);
    return NEXT(ptrace)(request, tid, address, data);
}
