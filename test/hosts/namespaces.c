/* Moves into new user, pid, mount and network namespaces, and into an empty root.
 * unshare needs a process with one thread; after it, pids differ and the profiler is cut off. */
#include "common.h"
#include <sched.h>

DEFINE_HOT(hot_as_pid_one)
DEFINE_HOT(hot_without_network)
DEFINE_HOT(hot_in_empty_root)

static void *thread_of_init(void *arg)
{
    hot_as_pid_one(100 * MS);
    return arg;
}

static void in_child(void (*hot)(long))
{
    pid_t pid = must_fork();
    if (pid == 0) {
        hot(100 * MS);
        _exit(0);
    }
    expect_exit(pid, 0);
}

static void run_init(const char *empty)
{
    CHECK(getpid() == 1, "pid %d", getpid());
    join(start_thread(thread_of_init, NULL));
    MUST(chroot(empty) == 0 && chdir("/") == 0);
    in_child(hot_in_empty_root);
    MUST(unshare(CLONE_NEWNET) == 0);
    in_child(hot_without_network);
    CHECK(wait(NULL) < 0 && errno == ECHILD, "a foreign child");
    _exit(0);
}

int main(void)
{
    char empty[512];
    if (unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS) < 0) {
        CHECK(errno != EINVAL, "unshare found a second thread");
        SKIP("no user namespaces: %s", strerror(errno));
    }
    make_temp_dir(empty, sizeof empty);
    pid_t pid = must_fork();
    if (pid == 0)
        run_init(empty);
    expect_exit(pid, 0);
    rmdir(empty);
    return ok();
}
