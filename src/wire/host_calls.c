#include "wire/host_calls.h"

#include "common/macros.h"
#include "raw_syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

const char *status_field(const char *path, const char *name, char text[STATUS_BYTES])
{
    long fd = raw_syscall(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0, 0, 0);
    long size = fd < 0 ? 0 : raw_syscall(SYS_read, fd, (long)text, STATUS_BYTES - 1, 0, 0, 0);
    if (fd >= 0)
        raw_syscall(SYS_close, fd, 0, 0, 0, 0, 0);
    text[MAX(size, 0)] = '\0';
    size_t length = strlen(name);
    for (const char *line = text; (line = strchr(line, '\n')) && *++line;)
        if (strncmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, "\t ");
    return NULL;
}

long own_status_number(const char *name)
{
    char text[STATUS_BYTES];
    const char *field = status_field("/proc/self/status", name, text);
    return field ? strtol(field, NULL, 10) : -1;
}

bool seccomp_is_active(void)
{
    /* The file comes first because a filter may forbid prctl. */
    long mode = own_status_number("Seccomp");
    return (mode < 0 ? raw_syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0, 0) : mode) > 0;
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
