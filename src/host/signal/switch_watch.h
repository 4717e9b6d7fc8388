/* A perf event slows each context switch of its thread, in a virtual machine by 10 us and more. So
 * a thread that switches very often, alone or as one of a pool, has the worker take its event away
 * for a while. */
#ifndef WICK_HOST_SIGNAL_SWITCH_WATCH_H
#define WICK_HOST_SIGNAL_SWITCH_WATCH_H

#include "host/signal/meter.h"

struct switch_reading {
    int64_t time_ns, cpu_ns, ticked_ns, switches, waits;
};

struct switch_watch {
    struct switch_reading last; /* all 0 before the first; a new thread's start is one */
    int64_t unmet_ns;           /* CPU time of the last readings, if no scheduler tick came in it */
    uint16_t pause_s;           /* of the last pause, if the thread has not calmed down since */
};

/* After a tick. Needs the channel entered. */
void switch_watch_check(struct switch_watch *watch, struct meter *meter, uint32_t thread_id,
                        struct tick tick);

#endif
