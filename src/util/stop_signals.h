/* The signals by which a user, a terminal or a service manager asks wick to end. */
#ifndef WICK_UTIL_STOP_SIGNALS_H
#define WICK_UTIL_STOP_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* Without SIGHUP under nohup: once blocked, even a signal that is ignored would arrive. */
sigset_t stop_signals(void);

/* Whether one has come while they were blocked, and has not been taken. */
bool stop_signal_is_pending(void);

#endif
