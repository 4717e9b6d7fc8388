#include "wire/thread_activity.h"

#include "common/macros.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum { CALL_IO_URING_ENTER = 426, CALL_EPOLL_PWAIT2 = 441, CALL_FUTEX_WAITV = 449 };
enum { NO_CALL = -1 }; /* a page fault */

/* clang-format off */
static const struct {
    enum thread_activity activity;
    int count;
    long numbers[24];
} fixed[] = {
#define ROW(activity, ...) {activity, sizeof((long[]){__VA_ARGS__}) / sizeof(long), {__VA_ARGS__}}
    ROW(ACTIVITY_DISK, NO_CALL, SYS_fsync, SYS_fdatasync, SYS_sync, SYS_syncfs, SYS_msync,
        SYS_sync_file_range, SYS_openat, SYS_newfstatat, SYS_getdents64, SYS_unlinkat, SYS_mkdirat,
        SYS_renameat2, SYS_ftruncate, SYS_fallocate, SYS_copy_file_range, SYS_io_getevents),
    ROW(ACTIVITY_SOCKET, SYS_accept, SYS_accept4, SYS_connect, SYS_recvfrom, SYS_recvmsg,
        SYS_recvmmsg, SYS_sendto, SYS_sendmsg, SYS_sendmmsg, SYS_sendfile, SYS_splice,
        SYS_epoll_pwait, CALL_EPOLL_PWAIT2, CALL_IO_URING_ENTER, SYS_msgrcv, SYS_mq_timedreceive),
    ROW(ACTIVITY_LOCK, SYS_flock, SYS_fcntl, SYS_semop, SYS_semtimedop),
    ROW(ACTIVITY_CONDITION, SYS_futex, CALL_FUTEX_WAITV),
    ROW(ACTIVITY_TIMER, SYS_nanosleep, SYS_clock_nanosleep),
    ROW(ACTIVITY_CHILD, SYS_wait4, SYS_waitid, SYS_clone),
#ifdef SYS_poll
    ROW(ACTIVITY_DISK, SYS_open, SYS_stat, SYS_lstat, SYS_unlink, SYS_mkdir, SYS_rename),
    ROW(ACTIVITY_SOCKET, SYS_epoll_wait),
    ROW(ACTIVITY_CHILD, SYS_vfork),
#endif
};
/* clang-format on */

enum thread_activity activity_of_call(const char *text, file_test *is_on_disk, const void *thread)
{
    char *rest;
    long number = strtol(text, &rest, 10);
    uint64_t first = strtoull(rest, &rest, 16), second = strtoull(rest, &rest, 16);
    const char *sp = strrchr(text, ' ');
    while (sp && sp > text && *--sp != ' ')
        ;
    if (!sp || strtoull(sp, NULL, 16) <= UINT32_MAX) /* a 32-bit program has other numbers */
        return ACTIVITY_OTHER;
    switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
        return is_on_disk(thread, (int)first) ? ACTIVITY_DISK : ACTIVITY_SOCKET;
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
    default:
        break;
    }
    for (size_t row = 0; row < COUNT_OF(fixed); row++)
        for (int i = 0; i < fixed[row].count; i++)
            if (fixed[row].numbers[i] == number)
                return fixed[row].activity;
    return ACTIVITY_OTHER;
}
