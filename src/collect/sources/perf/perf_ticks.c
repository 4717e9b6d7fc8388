#include "collect/sources/perf/perf_ticks.h"

#include "common/budget.h"
#include "common/macros.h"
#include "wire/host_calls.h"
#include "wire/records.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Keeps the numbers up to PERF_TICK_FD taken between uses. */
static int placeholder_fd = -1;

/* A filter may kill for the call, so a child tries it first. */
int perf_ticks_check_seccomp(struct error *error)
{
    static enum { UNKNOWN, SURVIVABLE, FATAL } verdict;
    if (verdict == UNKNOWN)
        verdict =
            !seccomp_is_active() || call_is_survivable((struct host_call){SYS_perf_event_open, 0})
                ? SURVIVABLE
                : FATAL;
    return verdict == FATAL ? fail(error, "a seccomp filter forbids perf_event_open") : 0;
}

int perf_ticks_init(struct error *error)
{
    if (perf_ticks_check_seccomp(error) < 0)
        return -1;
    placeholder_fd = open("/", O_PATH | O_CLOEXEC);
    for (int level = 0; level < RATE_LEVELS; level++)
        if (dup3(placeholder_fd, PERF_TICK_FD - level, O_CLOEXEC) < 0)
            return perf_ticks_explain(EMFILE, error);
    return 0;
}

static int open_event(pid_t tid, int64_t interval_ns)
{
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = interval_ns,
        .disabled = 1,
        .exclude_kernel = 1, /* a signal raised in the kernel would end a sleep with EINTR */
        .exclude_hv = 1,
        .remove_on_exec = 1,
    };
    return syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_ticks_probe(struct error *error)
{
    if (perf_ticks_check_seccomp(error) < 0)
        return -1;
    int fd = open_event(0, NS_PER_MS);
    return fd < 0 ? perf_ticks_explain(errno, error) : close(fd);
}

int perf_ticks_open(pid_t pid, pid_t tid, int64_t own_interval_ns, uint32_t level)
{
    int fd = open_event(tid, rate_perf_period_ns(own_interval_ns, level));
    int tick_fd = PERF_TICK_FD - (int)level;
    if (fd < 0)
        return -1;
    /* The signal's si_fd is the number through which O_ASYNC was set. The tid came from the host,
     * so it must prove to be the host's own. */
    struct f_owner_ex owner = {F_OWNER_TID, tid};
    bool ready = fcntl(fd, F_SETOWN_EX, &owner) == 0 && fcntl(fd, F_SETSIG, SIGURG) == 0 &&
                 syscall(SYS_tgkill, pid, tid, 0) == 0 && dup3(fd, tick_fd, O_CLOEXEC) >= 0 &&
                 fcntl(tick_fd, F_SETFL, O_ASYNC) == 0 && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
    int saved_errno = errno;
    dup3(placeholder_fd, tick_fd, O_CLOEXEC);
    if (!ready)
        close(fd);
    errno = saved_errno;
    return ready ? fd : -1;
}

/* A helper that another thread is starting has a copy of the descriptor until its exec, so closing
 * alone would not end the ticks. */
void perf_ticks_close(int fd)
{
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    close(fd);
}

int perf_paranoid_level(void)
{
    char text[16] = "";
    FILE *file = fopen("/proc/sys/kernel/perf_event_paranoid", "re");
    bool found = file && fgets(text, sizeof text, file);
    if (file)
        fclose(file);
    return found ? (int)strtol(text, NULL, 10) : INT_MIN;
}

int perf_ticks_explain(int error_number, struct error *error)
{
    int paranoid = perf_paranoid_level();
    if (error_number == EMFILE || error_number == ENFILE)
        return fail(error, "the limit on open files (ulimit -n) is too low");
    if (error_number == EINVAL || error_number == E2BIG)
        return fail(error, "the kernel is older than Linux 5.13");
    if (error_number == EACCES && paranoid > 2)
        return fail(error, "kernel.perf_event_paranoid is %d, and must be 2 or less", paranoid);
    if ((error_number == EPERM || error_number == ENOSYS) && seccomp_is_active())
        return fail(error, "a seccomp filter forbids perf_event_open");
    if (error_number == EACCES || error_number == EPERM)
        return fail(error, "the process is another user's or not dumpable, or a security module "
                           "forbids it");
    return fail(error, "perf_event_open: %s", strerror(error_number));
}
