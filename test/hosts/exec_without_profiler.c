/* Execs, while busy, into copies of itself that have no profiler and catch every signal.
 * A timer or a perf event that survives the exec goes on ticking there. */
#include "common.h"

DEFINE_HOT(hot_before_bare_exec)

static void on_any(int sig, siginfo_t *info, void *context)
{
    CHECK_IN_HANDLER(0, "a stray signal");
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        for (int sig = 1; sig < 32; sig++)
            if (sig != SIGKILL && sig != SIGSTOP)
                on_signal(sig, on_any, 0);
        FOR_CPU_TIME (15 * MS)
            spin(40000);
        return 0;
    }
    for (int round = 0; round < 20; round++) {
        pid_t pid = must_fork();
        if (pid == 0) {
            hot_before_bare_exec(round * MS);
            execle(self_path(), self_path(), "child", (char *)NULL, (char *[]){NULL});
            FAIL("exec: %s", strerror(errno));
        }
        expect_exit(pid, 0);
    }
    return ok();
}
