/* Starts threads that block every signal, and only then takes SIGURG for one thread of its own.
 * A profiler that kept that signal unblocked in the others lets it reach the wrong thread. */
#include "common.h"
#include <stdatomic.h>

static atomic_int stop, handled_by;

DEFINE_HOT(hot_in_blocking_thread)

static void on_urgent(int sig, siginfo_t *info, void *context)
{
    handled_by = gettid();
}

static void *nap(void *arg)
{
    while (!stop)
        MUST(usleep(20 * MS) == 0 || handled_by);
    hot_in_blocking_thread(100 * MS);
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    CHECK(sigismember(&mask, SIGURG), "SIGURG has come unblocked");
    return arg;
}

static void *take_signal(void *arg)
{
    sigset_t mask;
    sigfillset(&mask);
    sigdelset(&mask, SIGURG);
    sigsuspend(&mask);
    CHECK(handled_by == gettid(), "handled by another thread");
    return arg;
}

int main(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_t first = start_thread(nap, NULL), second = start_thread(nap, NULL);
    spin(20000000);
    on_signal(SIGURG, on_urgent, 0);
    MUST(kill(getpid(), SIGURG) == 0);
    MUST(usleep(50 * MS) == 0);
    CHECK(!handled_by, "handled while every thread blocks it");
    join(start_thread(take_signal, NULL));
    MUST(setgid(getgid()) == 0); /* which signals every thread */
    stop = 1;
    join(first);
    join(second);
    return ok();
}
