/* Forks eight children and calls wait until it fails with ECHILD.
 * A profiler's helper process shows up as a ninth child or blocks the loop for
 * ever; its SIGCHLD would also be a foreign one. */
#include "common.h"

enum { CHILDREN = 8 };

static volatile sig_atomic_t notified;

DEFINE_HOT(hot_parent)

static void on_child(int sig, siginfo_t *info, void *context)
{
    notified = 1;
}

int main(void)
{
    on_signal(SIGCHLD, on_child, SA_RESTART);
    hot_parent(500 * MS);
    CHECK(!notified, "SIGCHLD before the first fork");
    for (int i = 0; i < CHILDREN; i++)
        if (must_fork() == 0) {
            spin(5000000);
            _exit(9);
        }
    int status, reaped = 0;
    for (; wait(&status) > 0; reaped++)
        check_status(status, W_EXITCODE(9, 0));
    CHECK(errno == ECHILD, "wait: %s", strerror(errno));
    CHECK(reaped == CHILDREN, "reaped %d of %d children", reaped, CHILDREN);
    return ok();
}
