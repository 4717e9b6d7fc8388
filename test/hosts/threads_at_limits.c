/* Starts as many threads as its limits on address space, locked memory and pending signals leave
 * room for. A profiler that takes some of each for every thread leaves too little. */
#include "common.h"

#ifdef __aarch64__
#define GUARD_BYTES (64 * KIB)
#else
#define GUARD_BYTES 0 /* small enough for the slack */
#endif

static pthread_barrier_t barrier;

DEFINE_HOT(hot_among_many)

static void *idle(void *arg)
{
    pthread_barrier_wait(&barrier);
    for (;;)
        pause();
    return arg;
}

static void run_limited(int resource, rlim_t limit, int threads)
{
    pid_t pid = must_fork();
    if (pid == 0) {
        MUST(setrlimit(resource, &(struct rlimit){limit, limit}) == 0);
        if (resource == RLIMIT_MEMLOCK) /* root is exempt */
            MUST((geteuid() != 0 || setuid(65534) == 0) && mlockall(MCL_FUTURE) == 0);
        pthread_barrier_init(&barrier, NULL, threads + 1);
        for (int i = 0; i < threads; i++)
            start_sized_thread(idle, NULL, PTHREAD_STACK_MIN);
        pthread_barrier_wait(&barrier);
        MUST(timer_create(CLOCK_MONOTONIC, NULL, &(timer_t){0}) == 0);
        hot_among_many(30 * MS);
        _exit(0);
    }
    expect_exit(pid, 0);
}

int main(void)
{
    struct rlimit locked;
    getrlimit(RLIMIT_MEMLOCK, &locked);
    run_limited(RLIMIT_AS, 32 * MIB + 400 * (PTHREAD_STACK_MIN + GUARD_BYTES), 400);
    if (locked.rlim_max >= 2 * MIB)
        run_limited(RLIMIT_MEMLOCK, 2 * MIB, MIB / PTHREAD_STACK_MIN);
    /* As a user of its own, since this limit counts all of a user's processes. */
    if (geteuid() == 0 && setuid(60000 + getpid() % 4000) == 0)
        run_limited(RLIMIT_SIGPENDING, 200, 256);
    return ok();
}
