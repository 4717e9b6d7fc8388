#include "host/jvm/parks.h"

#include "common/macros.h"
#include "host/hooks/waits.h"
#include "host/process/imports.h"
#include "host/process/symbols.h"

typedef int wait_function(void *condition, void *mutex, const void *deadline);

static wait_function *real_wait, *real_timed_wait;

static int time_wait(wait_function *function, void *condition, void *mutex, const void *deadline)
{
    struct wait wait = wait_begin(WAIT_MAYBE_IDLE);
    int result = function(condition, mutex, deadline);
    wait_end(wait);
    return result;
}

static int wrap_wait(void *condition, void *mutex)
{
    return time_wait(real_wait, condition, mutex, NULL);
}

static int wrap_timed_wait(void *condition, void *mutex, const void *deadline)
{
    return time_wait(real_timed_wait, condition, mutex, deadline);
}

void parks_hook(const void *inside_vm)
{
    static const struct wrapper wrappers[] = {
        {"pthread_cond_wait", (void *)wrap_wait, (void **)&real_wait},
        {"pthread_cond_timedwait", (void *)wrap_timed_wait, (void **)&real_timed_wait},
    };
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        *wrappers[i].wrapped = symbol_find(wrappers[i].name);
    imports_wrap(inside_vm, NULL, wrappers, COUNT_OF(wrappers));
}
