/* Relies on open returning the lowest free number, as shell redirection does.
 * A profiler breaks this by holding a low descriptor, or by opening one for an
 * instant on another thread. */
#include "common.h"

DEFINE_HOT_LEAF(hot_between_opens)

static void expect_next_fd(int wanted)
{
    int fd = open("/dev/null", O_RDONLY);
    CHECK(fd == wanted, "open returned %d, not %d", fd, wanted);
}

static void *reopen_loop(void *arg)
{
    FOR_CPU_TIME (500 * MS) {
        close(STDIN_FILENO);
        hot_between_opens(20000);
        expect_next_fd(STDIN_FILENO);
        expect_next_fd(3);
        close(3);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        pid_t pid = must_fork();
        if (pid == 0) {
            closefrom(3);
            exec_self("child");
        }
        expect_exit(pid, 0);
        return ok();
    }
    expect_next_fd(3);
    close(3);
    join(start_thread(reopen_loop, NULL));
    return 0;
}
