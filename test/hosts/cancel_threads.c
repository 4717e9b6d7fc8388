/* Cancels busy and sleeping threads, at once and at cancellation points.
 * Cancellation is a signal that unwinds: inside a profiler's handler it leaves a record half
 * written, and a wrapper that is no cancellation point never lets go. */
#include "common.h"
#include <stdatomic.h>

static atomic_int cleaned, started;

DEFINE_HOT_LEAF(hot_until_cancelled)

static void clean_up(void *arg)
{
    cleaned++;
}

static void *victim(void *arg)
{
    sigset_t all;
    int sig;
    sigfillset(&all);
    pthread_cleanup_push(clean_up, NULL);
    started++;
    if (arg) {
        /* NOLINTNEXTLINE(bugprone-posix-return,cert-pos47-c): the hazard under test */
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
        hot_until_cancelled(LONG_MAX);
    }
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    sigwait(&all, &sig);
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void)
{
    for (long round = 0; round < 120; round++) {
        pthread_t thread = start_thread(victim, (void *)(round % 4));
        while (started <= round)
            sched_yield();
        usleep(uneven_us(3 * MS));
        MUST((errno = pthread_cancel(thread)) == 0);
        CHECK(join(thread) == PTHREAD_CANCELED && cleaned == round + 1, "not cancelled cleanly");
    }
    return ok();
}
