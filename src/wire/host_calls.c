#include "wire/host_calls.h"

#include "common/macros.h"
#include "raw_syscall.h"
#include "wire/bpf.h"
#include "wire/line_starts.h"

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

static void parse_number(const char *line, const char *prefix, long *number)
{
    if (*line == *prefix && strncmp(line, prefix, strlen(prefix)) == 0)
        *number = strtol(line + strlen(prefix), NULL, 10);
}

static void parse_status_line(const char *line, void *data)
{
    struct own_status *status = data;
    parse_number(line, "TracerPid:", &status->tracer_pid);
    parse_number(line, "Seccomp:", &status->seccomp_mode);
    parse_number(line, "Seccomp_filters:", &status->seccomp_filters);
}

struct own_status own_status_read(void)
{
    struct own_status status = {-1, -1, -1};
    visit_line_starts("/proc/thread-self/status", raw_syscall, parse_status_line, &status);
    return status;
}

uint32_t seccomp_filter_count(struct own_status status)
{
    /* The file comes first because a filter may forbid prctl. */
    if (status.seccomp_mode < 0)
        return raw_syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0, 0) > 0;
    return MAX(status.seccomp_filters, status.seccomp_mode > 0);
}

bool seccomp_is_active(void)
{
    return seccomp_filter_count(own_status_read()) > 0;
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
            /* With an empty list, ppoll would wait for ever. */
            raw_syscall(calls[i].number, calls[i].first_argument, calls[i].number == SYS_ppoll, 0,
                        0, 0, 0);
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
    if (!calls_are_survivable(host_calls, COUNT_OF(host_calls)))
        for (size_t i = 0; i < COUNT_OF(host_calls); i++)
            forbidden |= (uint64_t)!call_is_survivable(host_calls[i]) << i;
    return forbidden;
}

bool filter_forbids(const struct sock_filter *code, unsigned length, struct seccomp_data call)
{
    call.arch = SECCOMP_ARCH;
    call.instruction_pointer = (uintptr_t)filter_forbids;
    uint32_t action = bpf_run(code, length, &call) & SECCOMP_RET_ACTION_FULL;
    return action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG && action != SECCOMP_RET_ERRNO;
}

uint64_t calls_forbidden_by(const struct sock_filter *code, unsigned length)
{
    uint64_t forbidden = 0;
    for (size_t i = 0; i < COUNT_OF(host_calls); i++) {
        struct seccomp_data call = {(int)host_calls[i].number,
                                    .args = {host_calls[i].first_argument}};
        if (filter_forbids(code, length, call))
            forbidden |= UINT64_C(1) << i;
    }
    return forbidden;
}
