/* Where ticks come from. An engine is one file here, and one row in engine.c. Perf events are not
 * one: the worker adds them to thread timers from outside, so that the host holds no descriptor. */
#ifndef WICK_HOST_SAMPLING_ENGINE_ENGINE_H
#define WICK_HOST_SAMPLING_ENGINE_ENGINE_H

#include "common/options.h"
#include "host/signal/thread.h"

/* Any function but the first may be NULL. */
struct tick_engine {
    bool (*works)(void);
    void (*arm_thread)(struct thread *thread);
    /* For the process as a whole. Also called around an exec. */
    void (*start)(void);
    void (*stop)(void);
    int signal;
    uint32_t hello_flags;
};

/* The one in use, or the last one. Never NULL. */
extern const struct tick_engine *engine;

/* Takes the first engine that works, from the wanted one on. Returns false if none does. */
bool engine_choose(enum engine wanted);

/* Starts the thread's meter and ticks, and tells the worker. The thread need not be the caller. */
void engine_arm(struct thread *thread, bool is_new);

void engine_start(void);
void engine_stop(void);

#endif
