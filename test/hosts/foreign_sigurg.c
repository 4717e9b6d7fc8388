/* Sleeps in many ways while it is sent a SIGURG that it has no handler for.
 * A profiler that handles that signal ends the sleep with EINTR, or makes it longer. */
#include "common.h"
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>

enum { SLEEP_MS = 200 };

DEFINE_HOT(hot_after_sleep)

static int by_poll(void)
{
    return poll(NULL, 0, SLEEP_MS);
}

static int by_nanosleep(void)
{
    return usleep(SLEEP_MS * MS);
}

static int by_select(void)
{
    return select(0, NULL, NULL, NULL, &(struct timeval){0, SLEEP_MS * MS});
}

static int by_epoll(void)
{
    return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, SLEEP_MS);
}

static int by_semaphore(void)
{
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    long end = clock_us(CLOCK_REALTIME) + SLEEP_MS * MS;
    sem_timedwait(&semaphore, &(struct timespec){end / 1000000, end % 1000000 * 1000});
    return errno == ETIMEDOUT ? 0 : -1;
}

static void sleep_through_signal(int (*sleeper)(void), int blocks)
{
    sigset_t set;
    sigfillset(&set);
    if (blocks)
        sigprocmask(SIG_BLOCK, &set, NULL);
    if (must_fork() == 0) {
        usleep(SLEEP_MS * MS / 4);
        _exit(kill(getppid(), SIGURG));
    }
    long start = clock_us(CLOCK_MONOTONIC);
    MUST(sleeper() == 0);
    CHECK(clock_us(CLOCK_MONOTONIC) - start >= (SLEEP_MS - 1) * MS, "woke early");
    wait(NULL);
    sigpending(&set);
    CHECK(sigismember(&set, SIGURG) == blocks, "pending: %d", !blocks);
    hot_after_sleep(30 * MS);
    _exit(0);
}

int main(void)
{
    int (*sleepers[])(void) = {by_poll, by_nanosleep, by_select, by_epoll, by_semaphore};
    pid_t children[2 * sizeof sleepers / sizeof *sleepers];
    for (size_t i = 0; i < sizeof children / sizeof *children; i++)
        if ((children[i] = must_fork()) == 0)
            sleep_through_signal(sleepers[i / 2], (int)(i % 2));
    for (size_t i = 0; i < sizeof children / sizeof *children; i++)
        expect_exit(children[i], 0);
    return ok();
}
