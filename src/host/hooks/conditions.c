#include "host/hooks/conditions.h"

#include "common/macros.h"
#include "host/hooks/waits.h"
#include "host/process/imports.h"
#include "host/process/symbols.h"

#include <poll.h>

typedef int wait_function(void *condition, void *mutex, const void *deadline);

static wait_function *real_wait, *real_timed_wait;
static int (*real_poll)(struct pollfd *, nfds_t, const void *timeout, const void *mask);
static int (*is_wakeup_descriptor)(int);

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

void conditions_hook(const void *inside_vm)
{
    static const struct redirect redirects[] = {{"pthread_cond_wait", wrap_wait},
                                                {"pthread_cond_timedwait", wrap_timed_wait}};
    real_wait = symbol_find("pthread_cond_wait");
    real_timed_wait = symbol_find("pthread_cond_timedwait");
    imports_redirect_beside(inside_vm, redirects, COUNT_OF(redirects));
}

static int wrap_poll(struct pollfd *fds, nfds_t count, const void *timeout, const void *mask)
{
    if (!count || !is_wakeup_descriptor(fds[0].fd))
        return real_poll(fds, count, timeout, mask);
    struct wait wait = wait_begin(WAIT_IN_POLL);
    int result = real_poll(fds, count, timeout, mask);
    wait_end(wait);
    return result;
}

void conditions_hook_polls(const void *inside_vm, int (*is_wakeup)(int fd))
{
    static const struct redirect redirect = {"ppoll", wrap_poll};
    real_poll = symbol_find("ppoll");
    is_wakeup_descriptor = is_wakeup;
    imports_redirect_beside(inside_vm, &redirect, 1);
}
