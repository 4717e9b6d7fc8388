/* Makes processes and threads in ways that run no atfork handler and avoid pthread_create.
 * A profiler goes blind there, or writes the child's samples under its parent's name. */
#include "common.h"
#include <sched.h>
#include <sys/syscall.h>
#include <threads.h>

DEFINE_HOT(hot_after_bare_fork)
DEFINE_HOT(hot_after_syscall)
DEFINE_HOT(hot_after_clone)
DEFINE_HOT(hot_sharing_files)
DEFINE_HOT(hot_c11_thread)

static int call(void *function)
{
    ((void (*)(long))function)(80 * MS);
    return 5;
}

int main(void)
{
    pid_t pid = _Fork();
    if (pid == 0)
        _exit(call(hot_after_bare_fork));
    expect_exit(pid, 5);
    if ((pid = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) == 0)
        _exit(call(hot_after_syscall));
    expect_exit(pid, 5);

    char *stack_top = map_guarded(64 * KIB) + 64 * KIB;
    expect_exit(clone(call, stack_top, SIGCHLD, hot_after_clone), 5);
    expect_exit(clone(call, stack_top, SIGCHLD | CLONE_FILES, hot_sharing_files), 5);

    thrd_t thread;
    int result;
    MUST(thrd_create(&thread, call, hot_c11_thread) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == 5, "wrong thread result");
    return ok();
}
