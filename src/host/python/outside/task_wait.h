/* What one suspended asyncio task waits for. */
#ifndef WICK_HOST_PYTHON_OUTSIDE_TASK_WAIT_H
#define WICK_HOST_PYTHON_OUTSIDE_TASK_WAIT_H

#include "host/python/signal/coroutine.h"

enum task_state {
    TASK_ENDED,
    TASK_RUNS,        /* or it changed while it was read */
    TASK_IS_COMPILED, /* it waits, in frames that cannot be read */
    TASK_IS_FOREIGN,  /* its class is written in Python, so its fields lie elsewhere */
    TASK_IS_COPY,     /* of a task of the process that forked this one */
    TASK_DELEGATES,   /* it awaits another task, whose stack has its frames */
    TASK_IS_READY,    /* it waits only for its turn in the loop */
    TASK_AWAITS,
};

struct task_wait {
    enum task_state state;
    uint32_t own_frames;  /* the rest are its callers' */
    uint64_t thread_code; /* of the function that a thread runs for it, or 0 */
    struct suspended_stack stack;
};

/* All of this reads through the line cache. */
void task_wait_read(uint64_t task, struct task_wait *wait);

/* Forgets which tasks were found to await each other in no circle. */
void task_wait_begin_look(void);

const char *task_wait_reason(const struct task_wait *wait);
bool task_wait_is_idle(const struct task_wait *wait);

#endif
