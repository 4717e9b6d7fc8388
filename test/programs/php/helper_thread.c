/* A library with a busy thread of its own, as a resolver or an image library has. */
#include <pthread.h>

static void *help(void *unused)
{
    for (volatile unsigned long i = 0;; i++)
        ;
    return NULL;
}

__attribute__((constructor)) static void start(void)
{
    pthread_create(&(pthread_t){0}, NULL, help, NULL);
}
