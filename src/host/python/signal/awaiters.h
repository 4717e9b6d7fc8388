/* Who awaits an asyncio task. Only the callbacks of a future tell, and only those of asyncio and of
 * AnyIO's task groups are followed. A chain ends where several tasks await one. */
#ifndef WICK_HOST_PYTHON_SIGNAL_AWAITERS_H
#define WICK_HOST_PYTHON_SIGNAL_AWAITERS_H

#include "host/python/signal/coroutine.h"

#define TASKS_FILE "asyncio/tasks.py"
#define GROUPS_FILE "taskgroups.py"
#define ANYIO_FILE "anyio/_backends/_asyncio.py"

struct awaiter {
    uint64_t task;  /* or 0 */
    uint64_t group; /* the TaskGroup through which it does, or 0 */
};

struct awaiter awaiter_of(python_word_reader *read, uint64_t task);

/* Adds the frames of the task's awaiter, of that one's awaiter and so on. Returns whether they come
 * back to the task itself. */
bool awaiters_add_frames(python_word_reader *read, uint64_t task, struct suspended_stack *stack);

/* A future gives up its callbacks when it is done. */
uint32_t future_callback_count(python_word_reader *read, uint64_t future);
uint64_t future_callback(python_word_reader *read, uint64_t future, uint32_t index);

/* If a callback is this function of asyncio's tasks.py, the future or task of that kind in its
 * closure that is not `known`; else 0. */
uint64_t callback_enclosed(python_word_reader *read, uint64_t callback, const char *function,
                           bool may_be_task, uint64_t known);

#endif
