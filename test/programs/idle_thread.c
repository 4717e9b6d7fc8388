/* A library that starts a thread as it is loaded, as an allocator or a tracing agent may. */
#include <pthread.h>
#include <unistd.h>

static void *idle(void *unused)
{
    for (;;)
        pause();
}

__attribute__((constructor)) static void start(void)
{
    pthread_create(&(pthread_t){0}, NULL, idle, NULL);
}
