/* Installs its crash and shutdown handlers only where the action is SIG_DFL, as
 * language runtimes do, and expects them to run. A profiler whose own handlers
 * for these signals are visible makes the program go without. */
#include "common.h"

static volatile sig_atomic_t received;

DEFINE_HOT(hot_between_signals)

static void record(int sig, siginfo_t *info, void *context)
{
    received = sig;
}

int main(void)
{
    const int signals[] = {SIGINT, SIGTERM, SIGABRT, SIGBUS, SIGSEGV};
    for (size_t i = 0; i < sizeof signals / sizeof signals[0]; i++) {
        struct sigaction old;
        hot_between_signals(100 * MS);
        MUST(sigaction(signals[i], NULL, &old) == 0);
        if (old.sa_handler == SIG_IGN)
            continue; /* may be inherited */
        CHECK(old.sa_handler == SIG_DFL, "signal %d already has a handler", signals[i]);
        on_signal(signals[i], record, 0);
        raise(signals[i]);
        CHECK(received == signals[i], "handler for signal %d did not run", signals[i]);
    }
    return ok();
}
