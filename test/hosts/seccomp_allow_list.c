/* Computes in sandboxes that kill for all but a few system calls, and execs under a filter that
 * kills for sockets and timers. Any call of a profiler's, even sigreturn, can be the fatal one. */
#include "seccomp.h"

DEFINE_HOT_LEAF(hot_in_sandbox)

static void compute_under(const long *allowed, size_t count)
{
    pid_t pid = must_fork();
    if (pid == 0) {
        FOR_CPU_TIME (30 * MS)
            spin(40000);
        if (count)
            filter_calls(allowed, count, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
        else
            MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0 || errno == EINVAL);
        hot_in_sandbox(80000000);
        if (count)
            _exit(0);
        syscall(SYS_exit, 0);
    }
    expect_exit(pid, 0);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        FOR_CPU_TIME (30 * MS)
            spin(40000);
        return 0;
    }
    forbid_core_dumps();
    const long allowed[] = {SYS_exit_group, SYS_rt_sigreturn, SYS_rt_sigprocmask};
    for (size_t count = 0; count <= 3; count++)
        compute_under(allowed, count);

    const long fatal[] = {SYS_socket, SYS_timer_create, SYS_memfd_create, SYS_process_vm_readv};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        pid_t pid = must_fork();
        if (pid == 0) {
            char *environment[256] = {0}; /* a copy, as a launcher would have made early on */
            for (size_t j = 0; environ[j] && j < 255; j++)
                environment[j] = strdup(environ[j]);
            filter_calls(fatal + i, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
            expect_exit(start_self("child"), 0);
            exit(execle(self_path(), self_path(), "child", (char *)NULL, environment));
        }
        expect_exit(pid, 0);
    }
    return ok();
}
