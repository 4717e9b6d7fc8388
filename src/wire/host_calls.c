#include "wire/host_calls.h"

#include "common/macros.h"
#include "raw_syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

bool seccomp_is_active(void)
{
    /* The file comes first because a filter may forbid prctl. */
    char status[4096];
    int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, status, sizeof status - 1);
    if (fd >= 0)
        close(fd);
    status[MAX(size, 0)] = '\0';
    const char *field = strstr(status, "\nSeccomp:\t");
    if (field)
        return field[strlen("\nSeccomp:\t")] != '0';
    return raw_syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0, 0) > 0;
}

static bool calls_are_survivable(const struct host_call *calls, size_t count)
{
    /* With exit signal 0, the host gets no SIGCHLD and its wait() does not see the child. */
    long child = raw_syscall(SYS_clone, 0, 0, 0, 0, 0, 0);
    if (child == 0) {
        uint64_t all_signals = ~UINT64_C(0); /* a blocked SIGSYS kills, and runs no handler */
        struct rlimit no_core = {0, 0};
        raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all_signals, 0, 8, 0, 0);
        raw_syscall(SYS_prlimit64, 0, RLIMIT_CORE, (long)&no_core, 0, 0, 0);
        for (size_t i = 0; i < count; i++)
            raw_syscall(calls[i].number, calls[i].first_argument, 0, 0, 0, 0, 0);
        raw_syscall(SYS_exit_group, 0, 0, 0, 0, 0, 0);
    }
    int status = -1;
    while (child > 0 && waitpid(child, &status, __WCLONE) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

bool call_is_survivable(struct host_call call)
{
    return calls_are_survivable(&call, 1);
}

uint64_t probe_forbidden_calls(void)
{
    uint64_t forbidden = 0;
    if (seccomp_is_active() && !calls_are_survivable(host_calls, COUNT_OF(host_calls)))
        for (size_t i = 0; i < COUNT_OF(host_calls); i++)
            forbidden |= (uint64_t)!call_is_survivable(host_calls[i]) << i;
    return forbidden;
}
