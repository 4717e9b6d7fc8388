#include "util/stop_signals.h"

#include <stddef.h>

sigset_t stop_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGQUIT);
    sigaddset(&set, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    return set;
}

bool stop_signal_is_pending(void)
{
    sigset_t pending, wanted = stop_signals();
    sigpending(&pending);
    sigandset(&pending, &pending, &wanted);
    return !sigisemptyset(&pending);
}
