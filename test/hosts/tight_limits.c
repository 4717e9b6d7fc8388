/* Starts children and threads under low limits on files, locked memory, pending signals, file size
 * and address space. A profiler's own needs then fail, or raise SIGXFSZ, or take what is left. */
#include "common.h"

DEFINE_HOT(hot_under_limit)

static void *worker(void *arg)
{
    hot_under_limit(30 * MS);
    return arg;
}

static void work(void)
{
    join(start_sized_thread(worker, NULL, 64 * KIB));
    pid_t pid = must_fork();
    if (pid == 0)
        _exit(worker(NULL) != NULL);
    expect_exit(pid, 0);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        work();
        return 0;
    }
    const struct {
        int resource;
        rlim_t value;
    } limits[] = {{RLIMIT_NOFILE, 4}, {RLIMIT_MEMLOCK, 0},      {RLIMIT_SIGPENDING, 0},
                  {RLIMIT_FSIZE, 0},  {RLIMIT_FSIZE, 64 * KIB}, {RLIMIT_AS, 16 * MIB}};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        pid_t pid = must_fork();
        if (pid == 0) {
            closefrom(3);
            MUST(setrlimit(limits[i].resource,
                           &(struct rlimit){limits[i].value, limits[i].value}) == 0);
            work();
            exec_self("child");
        }
        expect_exit(pid, 0);
    }
    return ok();
}
