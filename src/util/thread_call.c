#include "util/thread_call.h"

#include "common/macros.h"
#include "util/proc.h"
#include "util/text.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>

enum {
    CALL_IO_URING_ENTER = 426,
    CALL_CLONE3 = 435,
    CALL_EPOLL_PWAIT2 = 441,
    CALL_FUTEX_WAITV = 449
};

/* clang-format off */
static const struct {
    enum thread_activity activity;
    int count;
    long numbers[24];
} fixed[] = {
#define ROW(activity, ...) {activity, sizeof((long[]){__VA_ARGS__}) / sizeof(long), {__VA_ARGS__}}
    ROW(ACTIVITY_DISK, CALL_NONE, SYS_fsync, SYS_fdatasync, SYS_sync, SYS_syncfs, SYS_msync,
        SYS_sync_file_range, SYS_newfstatat, SYS_getdents64, SYS_unlinkat, SYS_mkdirat,
        SYS_renameat2, SYS_ftruncate, SYS_fallocate, SYS_copy_file_range, SYS_io_getevents),
    ROW(ACTIVITY_SOCKET, SYS_accept, SYS_accept4, SYS_connect, SYS_recvfrom, SYS_recvmsg,
        SYS_recvmmsg, SYS_sendto, SYS_sendmsg, SYS_sendmmsg, SYS_sendfile, SYS_splice,
        SYS_epoll_pwait, CALL_EPOLL_PWAIT2, CALL_IO_URING_ENTER, SYS_msgrcv, SYS_mq_timedreceive),
    ROW(ACTIVITY_LOCK, SYS_flock, SYS_fcntl, SYS_semop, SYS_semtimedop),
    ROW(ACTIVITY_CONDITION, SYS_futex, CALL_FUTEX_WAITV),
    ROW(ACTIVITY_TIMER, SYS_nanosleep, SYS_clock_nanosleep),
    ROW(ACTIVITY_CHILD, SYS_wait4, SYS_waitid),
#ifdef SYS_poll
    ROW(ACTIVITY_DISK, SYS_stat, SYS_lstat, SYS_unlink, SYS_mkdir, SYS_rename),
    ROW(ACTIVITY_SOCKET, SYS_epoll_wait),
    ROW(ACTIVITY_CHILD, SYS_vfork),
#endif
};
/* clang-format on */

/* A timed wait that a stop or an ignored signal has interrupted goes on as restart_syscall. That
 * keeps the first call's arguments, which tell the four calls that are resumed so apart. */
static long resumed_call(const uint64_t *arguments)
{
    enum { LOWEST_ADDRESS = 1 << 16 };
    uint64_t second = arguments[1];
    if (arguments[0] < LOWEST_ADDRESS || !second || second >= LOWEST_ADDRESS)
        return SYS_clock_nanosleep; /* or nanosleep, or a poll of nothing */
    int operation = (int)second & FUTEX_CMD_MASK;
    return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ? SYS_futex : SYS_ppoll;
}

bool thread_call_parse(const char *text, struct thread_call *call)
{
    char *rest;
    *call = (struct thread_call){.number = strtol(text, &rest, 10)};
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = strtoull(rest, &rest, 16);
    call->sp = strtoull(rest, &rest, 16);
    call->pc = strtoull(rest, &rest, 16);
    if (call->sp <= UINT32_MAX) /* a 32-bit program has other numbers */
        call->number = CALL_UNKNOWN;
    if (call->number == SYS_restart_syscall)
        call->number = resumed_call(call->arguments);
    return call->sp;
}

enum thread_place thread_call_read(pid_t pid, pid_t tid, struct thread_call *call)
{
    char text[256] = "";
    bool is_told = proc_read_entry(pid, tid, "syscall", text, sizeof text - 1) > 0;
    if (thread_call_parse(text, call))
        return THREAD_ASLEEP;
    char state = is_told ? 'R' : proc_task_status(pid, tid).state;
    return state && strchr("SDTtI", state) ? THREAD_ASLEEP_UNSEEN : THREAD_NOT_ASLEEP;
}

uint64_t thread_call_futex(const struct thread_call *call)
{
    return call->number == SYS_futex ? call->arguments[0] : 0;
}

int thread_call_epoll(const struct thread_call *call)
{
    bool polls = call->number == SYS_epoll_pwait || call->number == CALL_EPOLL_PWAIT2;
#ifdef SYS_epoll_wait
    polls |= call->number == SYS_epoll_wait;
#endif
    return polls ? (int)call->arguments[0] : -1;
}

bool thread_fd_is_on_disk(pid_t tid, int fd)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, fd);
    return stat(path, &status) == 0 && (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode));
}

/* Opening a named pipe waits for its other end. To look at the path instead could hang wick on the
 * file system that holds the thread up. */
static bool is_opening_pipe(pid_t tid)
{
    char function[32] = "";
    proc_read_entry(tid, tid, "wchan", function, sizeof function - 1);
    return starts_with(function, "wait_for_partner") || starts_with(function, "fifo_open") ||
           starts_with(function, "pipe_wait");
}

enum thread_activity thread_call_activity(pid_t tid, const struct thread_call *call)
{
    long number = call->number;
    uint64_t first = call->arguments[0], second = call->arguments[1];
    switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
        return thread_fd_is_on_disk(tid, (int)first) ? ACTIVITY_DISK : ACTIVITY_SOCKET;
#ifdef SYS_poll
    case SYS_open:
#endif
    case SYS_openat:
        return is_opening_pipe(tid) ? ACTIVITY_SOCKET : ACTIVITY_DISK;
#ifdef SYS_poll
    case SYS_select:
#endif
    case SYS_pselect6:
        return (int)first ? ACTIVITY_SOCKET : ACTIVITY_TIMER;
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return second ? ACTIVITY_SOCKET : ACTIVITY_TIMER;
    case SYS_clone:
        return first & CLONE_VFORK ? ACTIVITY_CHILD : ACTIVITY_OTHER;
    case CALL_CLONE3: /* its flags are in memory; only a tracer holds up one that is no vfork */
        return proc_task_status(tid, tid).state == 'D' ? ACTIVITY_CHILD : ACTIVITY_OTHER;
    default:
        break;
    }
    for (size_t row = 0; row < COUNT_OF(fixed); row++)
        for (int i = 0; i < fixed[row].count; i++)
            if (fixed[row].numbers[i] == number)
                return fixed[row].activity;
    return ACTIVITY_OTHER;
}
