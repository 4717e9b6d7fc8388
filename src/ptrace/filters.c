#include "ptrace/filters.h"

#include "common/macros.h"
#include "util/proc.h"
#include "util/text.h"
#include "wire/host_calls.h"

#include <pthread.h>
#include <sys/ptrace.h>
#include <unistd.h>

static const long detour_calls[] = {
    SYS_timer_create,   SYS_timer_settime,  SYS_timer_delete, SYS_getsockopt, SYS_ioctl,
    SYS_ppoll,          SYS_read,           SYS_readv,        SYS_write,      SYS_writev,
    SYS_recvfrom,       SYS_recvmsg,        SYS_sendto,       SYS_sendmsg,    SYS_rt_sigaction,
    SYS_rt_sigprocmask, SYS_restart_syscall};

long filter_read(pid_t tid, long index, struct sock_filter code[BPF_MAXINSNS])
{
    return ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, code);
}

static bool are_read_and_harmless(pid_t tid, long count)
{
    struct sock_filter code[BPF_MAXINSNS];
    for (long i = 0; i < count; i++) {
        long length = filter_read(tid, i, code);
        for (size_t call = 0; call < COUNT_OF(detour_calls); call++)
            if (length < 0 ||
                filter_forbids(code, length, (struct seccomp_data){.nr = (int)detour_calls[call]}))
                return false;
    }
    return !proc_is_32_bit(tid); /* whose calls have other numbers */
}

static long own_filters = -1; /* and stays so if they kill for a call that is needed */

/* Each probe starts a process, so only the calls that a filter is likely to leave out are tried. */
static void examine_own_filters(void)
{
    enum { UNUSUAL_CALLS = 4 };
    for (size_t i = 0; i < UNUSUAL_CALLS; i++)
        if (seccomp_is_active() && !call_is_survivable((struct host_call){detour_calls[i], -1}))
            return;
    own_filters = proc_status_number(getpid(), "Seccomp_filters", 0, 0);
}

struct seccomp_status {
    long mode, filters;
};

/* A tracer asks a hundred times a second, so the file is read once for both. */
static struct seccomp_status read_seccomp_status(pid_t tid)
{
    struct seccomp_status found = {0};
    char line[1024];
    FILE *status = proc_open_stream(tid, "status");
    while (status && fgets(line, sizeof line, status)) {
        if (starts_with(line, "Seccomp:"))
            found.mode = strtol(line + strlen("Seccomp:"), NULL, 10);
        if (starts_with(line, "Seccomp_filters:")) {
            found.filters = strtol(line + strlen("Seccomp_filters:"), NULL, 10);
            break;
        }
    }
    if (status)
        fclose(status);
    return found;
}

/* As many filters as wick itself runs under are taken to be the same ones, as in a container. */
bool filters_allow_detours(pid_t tid)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct seccomp_status status = read_seccomp_status(tid);
    long count = status.filters;
    if (!count)
        return status.mode == 0;
    pthread_once(&once, examine_own_filters);
    return count == own_filters || are_read_and_harmless(tid, count);
}
