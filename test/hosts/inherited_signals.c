/* Blocks and ignores SIGURG, and expects its threads and new programs to inherit both; and expects
 * siglongjmp to unblock it. A profiler that keeps the real settings for itself loses them. */
#include "common.h"
#include <setjmp.h>
#include <spawn.h>

DEFINE_HOT(hot_inherited)

static int is_blocked(void)
{
    sigset_t mask;
    MUST(sigprocmask(SIG_BLOCK, NULL, &mask) == 0);
    return sigismember(&mask, SIGURG);
}

static void *check_inherited(void *arg)
{
    struct sigaction action;
    CHECK(sigaction(SIGURG, NULL, &action) == 0 && action.sa_handler == SIG_IGN, "not ignored");
    CHECK(is_blocked(), "not blocked");
    hot_inherited(50 * MS);
    return arg;
}

NOINLINE static pid_t vfork_and_reset(void)
{
    pid_t pid = vfork();
    if (pid == 0) { /* as Python's subprocess does */
        /* NOLINTBEGIN(clang-analyzer-unix.Vfork) */
        sigset_t none;
        sigemptyset(&none);
        signal(SIGURG, SIG_DFL);
        sigprocmask(SIG_SETMASK, &none, NULL);
        /* NOLINTEND(clang-analyzer-unix.Vfork) */
        execl(self_path(), self_path(), "reset", (char *)NULL);
        _exit(127);
    }
    return pid;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "reset") == 0)
        return is_blocked() || signal(SIGURG, SIG_DFL) != SIG_DFL;
    if (argc > 1 && strcmp(argv[1], "ignored") == 0)
        return signal(SIGURG, SIG_DFL) != SIG_IGN;
    if (argc > 1)
        return check_inherited(NULL) != NULL;

    static sigjmp_buf unblocked;
    sigset_t all;
    sigfillset(&all);
    if (sigsetjmp(unblocked, 1) == 0) {
        sigprocmask(SIG_BLOCK, &all, NULL);
        siglongjmp(unblocked, 1);
    }
    CHECK(!is_blocked(), "still blocked after siglongjmp");

    signal(SIGURG, SIG_IGN);
    sigprocmask(SIG_BLOCK, &all, NULL);
    join(start_thread(check_inherited, NULL));
    expect_exit(start_self("child"), 0);
    expect_exit(vfork_and_reset(), 0);

    char command[PATH_MAX + 16];
    snprintf(command, sizeof command, "exec '%s' ignored", self_path());
    check_status(system(command), 0);

    pid_t pid;
    char *child[] = {self_path(), "child", NULL}, *no_wick[] = {NULL};
    MUST((errno = posix_spawn(&pid, child[0], NULL, NULL, child, no_wick)) == 0);
    expect_exit(pid, 0);
    if ((pid = must_fork()) == 0)
        _exit(execve(child[0], child, no_wick));
    expect_exit(pid, 0);
    check_inherited(NULL);
    return ok();
}
