#include "util/limits.h"

#include "common/macros.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

#define WORKER_STACK_BYTES (8UL << 20)

void raise_own_limits(void)
{
    static const int resources[] = {RLIMIT_NOFILE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU};
    struct rlimit limit;
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        if (getrlimit(resources[i], &limit) == 0)
            setrlimit(resources[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    if (getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur < WORKER_STACK_BYTES)
        setrlimit(RLIMIT_STACK,
                  &(struct rlimit){MIN(WORKER_STACK_BYTES, limit.rlim_max), limit.rlim_max});

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
    /* A second arena reserves 64 MB of address space, and grows by a system call for each page. */
    mallopt(M_ARENA_MAX, 1);
}

bool is_past_share_of_descriptors(int fd, int divisor)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    return fd >= 0 && (rlim_t)fd >= files.rlim_cur / divisor;
}
