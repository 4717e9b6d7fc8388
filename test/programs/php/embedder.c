/* Runs the PHP of plain_vm.c. Each call of burn takes 100 ms of CPU time. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#define FRAME __attribute__((noinline)) static

static void (*execute)(const char *name, void (*work)(void), bool is_cold);
static pthread_barrier_t barrier;
static volatile int calls;

FRAME void burn(void)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 100000; i++)
            ;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 100000000);
}

FRAME void library_call(void)
{
    execute("inner", burn, true);
    calls++;
}

FRAME void hold_php(void)
{
    pthread_barrier_wait(&barrier);
    burn();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
}

static void *take_over(void *unused)
{
    execute("second", hold_php, false);
    return NULL;
}

FRAME void own_work(void)
{
    burn();
    calls++;
}

/* The first thread works on while the second is in a script, once in PHP's library and once not. */
static void hand_over(void (*helper)(void (*)(void)))
{
    pthread_t thread;
    execute("first", burn, false);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, take_over, NULL);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    helper(own_work);
    own_work();
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    void *library = dlopen(argv[1], RTLD_NOW);
    if (!library)
        return 1;
    execute = dlsym(library, "execute_ex");
    if (strcmp(argv[2], "cold") == 0)
        execute("outer", library_call, false);
    else
        hand_over(dlsym(library, "zend_hash_func"));
    return 0;
}
