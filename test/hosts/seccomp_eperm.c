/* Makes perf_event_open fail with EPERM, as container runtimes do, then starts a
 * thread and a child under the filter. A profiler needs another timer to fall
 * back on, both at startup and in the middle of a run. */
#include "seccomp.h"

DEFINE_HOT(hot_filtered_thread)
DEFINE_HOT(hot_filtered_child)

static void *worker(void *arg)
{
    hot_filtered_thread(250 * MS);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        CHECK(syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0) < 0 && errno == EPERM,
              "filter lost");
        hot_filtered_child(250 * MS);
        return 0;
    }
    filter_perf_event_open(SECCOMP_RET_ERRNO | EPERM);
    join(start_thread(worker, NULL));
    expect_exit(start_self("child"), 0);
    return ok();
}
