/* Has a handler for SIGURG, blocks every signal, and opens the mask only while it waits.
 * A tick that pends until then ends the wait; a relayed handler runs with the wrong mask. */
#include "common.h"
#include <poll.h>

static sigset_t mask_in_handler;

DEFINE_HOT(hot_between_waits)

static void note_mask(int sig, siginfo_t *info, void *context)
{
    sigprocmask(SIG_BLOCK, NULL, &mask_in_handler);
}

int main(void)
{
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    on_signal(SIGURG, note_mask, 0);
    on_signal(SIGUSR1, note_mask, SA_ONSTACK);
    MUST(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    hot_between_waits(50 * MS);
    FOR_CPU_TIME (200 * MS)
        MUST(ppoll(NULL, 0, &(struct timespec){0, 0}, &none) == 0);

    raise(SIGUSR1);
    sigdelset(&all, SIGUSR1);
    sigsuspend(&all);
    CHECK(sigismember(&mask_in_handler, SIGTERM), "the wait's mask was not in force");
    return ok();
}
