/* An extension with a native thread that faults while the process exits. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void Init_late_fault(void);

static sem_t exiting;

static void *fault(void *unused)
{
    volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (sem_wait(&exiting) < 0)
        continue;
    *page = 1;
    return unused;
}

static void exit_slowly(void)
{
    sem_post(&exiting);
    usleep(100000);
}

void Init_late_fault(void)
{
    sem_init(&exiting, 0, 0);
    if (pthread_create(&(pthread_t){0}, NULL, fault, NULL) != 0 || atexit(exit_slowly) != 0)
        abort();
}
