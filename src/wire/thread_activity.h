/* What a thread does at a moment of wall time. */
#ifndef WICK_WIRE_THREAD_ACTIVITY_H
#define WICK_WIRE_THREAD_ACTIVITY_H

#include <stdbool.h>

enum thread_activity {
    ACTIVITY_OTHER,
    ACTIVITY_RUNNING,
    ACTIVITY_QUEUED,
    ACTIVITY_DISK,
    ACTIVITY_SOCKET, /* or a pipe or a terminal */
    ACTIVITY_LOCK,
    ACTIVITY_CONDITION, /* any futex, until its stack says more */
    ACTIVITY_TIMER,
    ACTIVITY_CHILD,
    ACTIVITY_COUNT,
};

#endif
