/* Traces its children in each way, as a debugger or a judge's sandbox does.
 * A tracee stops for every signal, and so for each tick of a profiler. */
#include "common.h"
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

DEFINE_HOT(hot_in_tracer)

static void follow(pid_t child)
{
    int status;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        CHECK(WSTOPSIG(status) == SIGTRAP || WSTOPSIG(status) == SIGSTOP, "stopped for signal %d",
              WSTOPSIG(status));
        MUST(ptrace(PTRACE_CONT, child, 0, 0) == 0);
    }
    check_status(status, 0);
}

static void trace(int request, long delay_us, int execs)
{
    int gate[2];
    MUST(pipe(gate) == 0);
    pid_t child = must_fork();
    if (child == 0) {
        spin(delay_us * 500);
        if (request == PTRACE_TRACEME && ptrace(PTRACE_TRACEME, 0, 0, 0) < 0)
            _exit(0);
        MUST(read(gate[0], &(char){0}, 1) == 1);
        spin(15000000);
        if (execs)
            exec_self("compute");
        _exit(0);
    }
    if (delay_us)
        usleep(delay_us);
    if (request != PTRACE_TRACEME && ptrace(request, child, 0, 0) < 0)
        SKIP("ptrace: %s", strerror(errno));
    MUST(write(gate[1], "!", 1) == 1);
    follow(child);
}

/* Until the child of its vfork ends, a process handles no signal, as if it got no CPU. */
static void trace_a_slow_child(void)
{
    int gate[2], ready[2];
    MUST(pipe(gate) == 0 && pipe(ready) == 0);
    pid_t child = must_fork();
    if (child == 0) {
        if (syscall(SYS_clone, CLONE_VFORK, 0, 0, 0, 0) == 0) {
            MUST(write(ready[1], "!", 1) == 1);
            usleep(300 * MS);
            _exit(0);
        }
        MUST(read(gate[0], &(char){0}, 1) == 1);
        _exit(0);
    }
    MUST(read(ready[0], &(char){0}, 1) == 1);
    MUST(ptrace(PTRACE_SEIZE, child, 0, 0) == 0);
    MUST(write(gate[1], "!", 1) == 1);
    follow(child);
}

int main(int argc, char **argv)
{
    static const int requests[] = {PTRACE_TRACEME, PTRACE_ATTACH, PTRACE_SEIZE};
    if (argc > 1) {
        spin(15000000);
        return 0;
    }
    for (int i = 0; i < 12; i++)
        trace(requests[i % 3], i / 3 % 2 * (20 * MS), i / 6);
    trace_a_slow_child();
    hot_in_tracer(50 * MS);
    return ok();
}
