/* Locks its memory under a limit that has little to spare. A profiler's own memory must not count,
 * and a limit that the program alone exceeds must still hold. */
#include "common.h"

enum { SPARE_KB = 256 };

DEFINE_HOT(hot_while_locked)

static long status_kb(const char *name)
{
    char line[256];
    long kb = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, name, strlen(name)) == 0)
            kb = strtol(line + strlen(name), NULL, 10);
    fclose(status);
    return kb;
}

static long size_alone_kb(void)
{
    int ends[2];
    long kb = 0;
    MUST(pipe(ends) == 0);
    pid_t pid = must_fork();
    if (pid == 0) {
        dup2(ends[1], STDOUT_FILENO);
        unsetenv("LD_PRELOAD");
        exec_self("size");
    }
    MUST(read(ends[0], &kb, sizeof kb) == sizeof kb);
    expect_exit(pid, 0);
    return kb;
}

static void lock_under(long limit_kb, long alone_kb, int flags)
{
    MUST(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit_kb * KIB, limit_kb * KIB}) == 0);
    MUST(geteuid() != 0 || setuid(65534) == 0); /* root is exempt */
    if (limit_kb < alone_kb) {
        CHECK(mlockall(flags) < 0 && errno == ENOMEM, "locked more than the limit");
        return;
    }
    MUST(mlockall(flags) == 0);
    long locked_kb = status_kb("VmLck:");
    CHECK(labs(locked_kb - alone_kb) < SPARE_KB / 2, "locked %ld of %ld KB", locked_kb, alone_kb);
    long more_kb = limit_kb - alone_kb - SPARE_KB / 2;
    map_guarded(more_kb * KIB);
    CHECK((status_kb("VmLck:") >= locked_kb + more_kb) == !!(flags & MCL_FUTURE), "MCL_FUTURE");
    hot_while_locked(20 * MS);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return write(STDOUT_FILENO, &(long){status_kb("VmSize:")}, sizeof(long)) < 0;
    status_kb("VmSize:"); /* which starts the heap, as in the process that is measured */
    long alone_kb = size_alone_kb();
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (limit.rlim_max < 8 * MIB)
        SKIP("ulimit -l is below 8 MB");
    const long limits_kb[] = {alone_kb - SPARE_KB, alone_kb + SPARE_KB, 8 * KIB};
    const int flags[] = {MCL_CURRENT, MCL_CURRENT | MCL_FUTURE, MCL_CURRENT | MCL_ONFAULT};
    for (int i = 0; i < 9; i++) {
        pid_t pid = must_fork();
        if (pid == 0) {
            lock_under(limits_kb[i / 3], alone_kb, flags[i % 3]);
            _exit(0);
        }
        expect_exit(pid, 0);
    }
    return ok();
}
