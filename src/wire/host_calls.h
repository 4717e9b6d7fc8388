/* The system calls that the library makes in a host. A seccomp filter may kill for any of them,
 * and a new program cannot read the filters that it inherits. So the session key carries a mask
 * of the calls to leave out, where bit N stands for host_calls[N], and the number of filters that
 * the mask accounts for. A process that finds more filters than that does not join. */
#ifndef WICK_WIRE_HOST_CALLS_H
#define WICK_WIRE_HOST_CALLS_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#ifndef SYS_close_range /* before glibc 2.33 */
#define SYS_close_range 436
#endif

struct host_call {
    long number;
    long first_argument; /* which filters often test; with zeros after it, the call is harmless */
};

enum { HOST_CALL_SOCKET };

static const struct host_call host_calls[] = {
    [HOST_CALL_SOCKET] = {SYS_socket, AF_UNIX},
    {SYS_connect, -1},
    {SYS_getsockopt, -1},
    {SYS_sendmsg, -1},
    {SYS_memfd_create, 0},
    {SYS_ftruncate, -1},
    {SYS_fcntl, -1},
    {SYS_readlinkat, -1},
    {SYS_getcwd, 0},
    {SYS_timer_create, -1},
    {SYS_timer_settime, -1},
    {SYS_timer_delete, -1},
    {SYS_setitimer, -1},
    {SYS_clock_gettime, 0},
    {SYS_clock_getres, 0},
    {SYS_sigaltstack, 0},
    {SYS_rt_sigaction, 0},
    {SYS_rt_sigprocmask, 0},
    {SYS_rt_tgsigqueueinfo, 0},
    {SYS_rt_sigqueueinfo, 0},
    {SYS_tgkill, 0},
    {SYS_getpid, 0},
    {SYS_getppid, 0},
    {SYS_gettid, 0},
    {SYS_geteuid, 0},
    {SYS_getrusage, 0},
    {SYS_prlimit64, 0},
    {SYS_prctl, PR_GET_NAME},
    {SYS_process_vm_readv, 0},
    {SYS_sched_getaffinity, 0},
    {SYS_sched_yield, 0},
    {SYS_futex, 0},
    {SYS_faccessat, -1},
    {SYS_munlock, 0},
    {SYS_madvise, 0},
    {SYS_waitid, 0},
    {SYS_setsockopt, -1},
    {SYS_rt_sigpending, 0},
    {SYS_nanosleep, 0},
    {SYS_get_robust_list, -1},
    {SYS_close_range, -1},
    {SYS_ppoll, -1},
    {SYS_fstat, -1},
    {SYS_prctl, PR_GET_SECCOMP},
    {SYS_newfstatat, -1},
    {SYS_mincore, 0},
    {SYS_rt_sigtimedwait, 0},
};

/* The value of a field in a status file of /proc, inside text; or NULL. */
enum { STATUS_BYTES = 4096 };
const char *status_field(const char *path, const char *name, char text[STATUS_BYTES]);

/* What /proc says of the calling thread, or -1 where it does not say. Reading it takes only the
 * calls that the dynamic loader makes too, and little stack. */
struct own_status {
    long tracer_pid, seccomp_mode, seccomp_filters;
};
struct own_status own_status_read(void);

/* How many filters the calling thread has. Without /proc or before Linux 5.9, that is 1 at most. */
uint32_t seccomp_filter_count(struct own_status status);

/* Whether the calling thread runs under any seccomp filter. */
bool seccomp_is_active(void);

/* Makes the call in a child of its own, to see whether a filter kills for it. */
bool call_is_survivable(struct host_call call);

/* The mask of host_calls that the filters of this process kill for. A filter may kill for the
 * clone that this takes, so it is only for a process that has to start another anyway. */
uint64_t probe_forbidden_calls(void);

/* Whether one filter kills or traps for a call of this CPU. */
bool filter_forbids(const struct sock_filter *code, unsigned length, struct seccomp_data call);

/* The mask of host_calls that one filter kills or traps for. */
uint64_t calls_forbidden_by(const struct sock_filter *code, unsigned length);

#endif
