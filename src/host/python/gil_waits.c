#include "host/python/gil_waits.h"

#include "host/hooks/waits.h"
#include "host/process/imports.h"
#include "host/process/symbols.h"
#include "host/python/signal/layout.h"
#include "host/signal/runtime.h"

#include <pthread.h>

static int (*real_wait)(pthread_cond_t *, pthread_mutex_t *, const struct timespec *);

/* A program that has Python linked in has conditions of its own too. The GIL's follows its flag and
 * its count of switches, and is followed by its mutex. */
static bool is_gil(const pthread_cond_t *condition, const pthread_mutex_t *mutex)
{
    int is_locked = 0;
    if ((const void *)mutex == condition + 1)
        runtime_peek(&is_locked, (uintptr_t)condition - 2 * sizeof(uint64_t), sizeof is_locked);
    return is_locked == 1;
}

static int wrap_wait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                     const struct timespec *deadline)
{
    if (!channel.times_locks || !is_gil(condition, mutex))
        return real_wait(condition, mutex, deadline);
    struct wait wait = wait_begin(WAIT_FOR_LOCK);
    int result = real_wait(condition, mutex, deadline);
    wait_end(wait);
    return result;
}

void python_hook_gil(void)
{
    real_wait = symbol_find("pthread_cond_timedwait");
    if (real_wait)
        imports_redirect_beside((void *)python.evaluator,
                                &(struct redirect){"pthread_cond_timedwait", wrap_wait}, 1);
}
