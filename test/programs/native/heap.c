/* heap sites|locks [MS]|deadlock|exec|flood: allocations and waits of known size. It prints, for
 * each site, the bytes that it allocated or the nanoseconds that it waited. */
#include "../../hosts/common.h"

#include <malloc.h>
#include <semaphore.h>

#define SITE __attribute__((noinline, noclone)) static

enum { BLOCKS = 200000 };

static void *blocks[BLOCKS];

static void *kept(void *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

SITE long churn_small(void)
{
    for (long i = 0; i < 20000000; i++)
        free(kept(malloc(48)));
    return 20000000L * 48;
}

SITE long churn_zeroed(void)
{
    for (int i = 0; i < 100000; i++)
        free(kept(calloc(10, 100)));
    return 100000L * 1000;
}

SITE long churn_aligned(void)
{
    for (int i = 0; i < 100000; i++) {
        void *block;
        MUST(posix_memalign(&block, 64, 1000) == 0);
        free(kept(block));
        free(kept(aligned_alloc(64, 1024)));
    }
    return 100000L * 2024;
}

SITE long grow(void)
{
    long total = 0;
    void *block = NULL;
    for (long size = 1000; size < MIB; total += size, size += 1000)
        block = kept(realloc(block, size));
    free(block);
    return total;
}

static void *free_blocks(void *unused)
{
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
    return NULL;
}

SITE long hold_at_peak(void)
{
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(1000);
    join(start_thread(free_blocks, NULL));
    return BLOCKS * 1000L;
}

SITE long leak(void)
{
    for (int i = 0; i < 100000; i++)
        kept(malloc(1000));
    return 100000L * 1000;
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t is_held;
static long wait_us = 400000, held_ns;

static long wall_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

SITE void *hold(void *lock)
{
    lock == &mutex ? pthread_mutex_lock(lock) : pthread_rwlock_wrlock(lock);
    sem_post(&is_held);
    long start_ns = wall_ns();
    usleep(wait_us);
    held_ns += wall_ns() - start_ns;
    lock == &mutex ? pthread_mutex_unlock(lock) : pthread_rwlock_unlock(lock);
    return kept(NULL);
}

#define WAIT(name, lock, take, give_back)                \
    SITE long name(void)                                 \
    {                                                    \
        pthread_t holder = start_thread(hold, lock);     \
        struct timespec deadline = {time(NULL) + 60, 0}; \
        sem_wait(&is_held);                              \
        long start_ns = wall_ns();                       \
        MUST((take) == 0 && deadline.tv_sec);            \
        long waited_ns = wall_ns() - start_ns;           \
        give_back(lock);                                 \
        join(holder);                                    \
        return waited_ns;                                \
    }

WAIT(wait_for_mutex, &mutex, pthread_mutex_lock(&mutex), pthread_mutex_unlock)
WAIT(wait_with_deadline, &mutex, pthread_mutex_timedlock(&mutex, &deadline), pthread_mutex_unlock)
WAIT(wait_to_read, &rwlock, pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock)

SITE void *idle(void *unused)
{
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&own);
    pthread_cond_wait(&never, &own);
    return kept(NULL);
}

SITE void *deadlock(void *unused)
{
    pthread_mutex_lock(&mutex);
    return kept(NULL);
}

SITE void await_pipe_and_child(void)
{
    int ends[2];
    MUST(pipe(ends) == 0);
    pid_t child = must_fork();
    if (!child) {
        usleep(wait_us);
        close(ends[1]);
        usleep(wait_us);
        _exit(0);
    }
    close(ends[1]);
    long start_ns = wall_ns();
    MUST(read(ends[0], ends, 1) == 0);
    long closed_ns = wall_ns();
    expect_exit(child, 0);
    printf("socket %ld\nchild %ld\n", closed_ns - start_ns, wall_ns() - closed_ns);
}

#define REPORT(site) printf(#site " %ld\n", site())

int main(int argc, char **argv)
{
    sem_init(&is_held, 0, 0);
    if (strcmp(argv[1], "sites") == 0) {
        REPORT(churn_small), REPORT(churn_zeroed), REPORT(churn_aligned), REPORT(grow);
        REPORT(hold_at_peak), REPORT(leak);
    } else if (strcmp(argv[1], "locks") == 0) {
        if (argc > 2)
            wait_us = strtol(argv[2], NULL, 10) * MS;
        start_thread(idle, NULL);
        REPORT(wait_for_mutex), REPORT(wait_with_deadline), REPORT(wait_to_read);
        printf("hold %ld\n", held_ns);
        await_pipe_and_child();
    } else if (strcmp(argv[1], "deadlock") == 0) {
        pthread_mutex_lock(&mutex);
        start_thread(deadlock, NULL);
        while (*(volatile int *)&mutex < 2) /* glibc's mark of a waiter */
            usleep(1000);
        usleep(500000);
        raise(SIGKILL);
    } else if (strcmp(argv[1], "exec") == 0) {
        leak();
        execlp("true", "true", (char *)NULL);
    } else { /* frees while the worker is stopped, and its ring full */
        for (int i = 0; i < BLOCKS; i++)
            blocks[i] = malloc(MIB / 256);
        usleep(300000);
        kill(getppid(), SIGSTOP);
        free_blocks(NULL);
        kill(getppid(), SIGCONT);
    }
    return 0;
}
