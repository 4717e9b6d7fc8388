/* Installs filters by a system call of its own, and then forks, starts threads and execs under
 * them. A profiler that learns of filters from the C library's functions makes a call that kills.
 */
#include "seccomp.h"

DEFINE_HOT(hot_under_unseen_filter)

static void *work(void *arg)
{
    hot_under_unseen_filter(20 * MS);
    return arg;
}

static void run_under(long fatal_call, int has_earlier_filter)
{
    if (has_earlier_filter)
        filter_perf_event_open(SECCOMP_RET_ERRNO | EPERM);
    installs_filters_unseen = 1;
    filter_calls(&fatal_call, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    expect_exit(start_self("child"), 0);
    if (!has_earlier_filter)
        join(start_thread(work, NULL));
    work(NULL);
    exec_self("child");
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return work(NULL) != NULL;
    forbid_core_dumps();
    const long fatal[] = {SYS_socket, SYS_timer_create, SYS_memfd_create};
    for (size_t i = 0; i < 2 * sizeof fatal / sizeof *fatal; i++) {
        pid_t pid = must_fork();
        if (pid == 0)
            run_under(fatal[i / 2], (int)(i % 2));
        expect_exit(pid, 0);
    }
    return ok();
}
