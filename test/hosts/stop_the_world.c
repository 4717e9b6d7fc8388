/* A collector stops threads by signal and scans their stacks, and tracks writes by page faults.
 * Inside a profiler's handler a thread stops on a stack that the collector does not know. */
#include "common.h"
#include <semaphore.h>
#include <stdatomic.h>

enum { THREADS = 3, ROUNDS = 150 };

static sem_t stopped;
static atomic_int generation, finished, faults;
static __thread char *stack_low;
static __thread size_t stack_size;
static volatile char *heap;

DEFINE_HOT(hot_mutator)

static void on_stop(int sig, siginfo_t *info, void *context)
{
    sigset_t mask;
    int stopped_in = generation, saved_errno = errno;
    CHECK_IN_HANDLER((uintptr_t)&mask - (uintptr_t)stack_low < stack_size, "stopped off its stack");
    sigfillset(&mask);
    sigdelset(&mask, SIGXCPU);
    sem_post(&stopped);
    while (generation == stopped_in)
        sigsuspend(&mask);
    errno = saved_errno;
}

static void on_resume(int sig, siginfo_t *info, void *context)
{
}

static void on_write(int sig, siginfo_t *info, void *context)
{
    CHECK_IN_HANDLER(info->si_addr == heap, "a foreign fault");
    faults++;
    mprotect((void *)heap, 1, PROT_READ | PROT_WRITE);
}

static void *mutate(void *arg)
{
    stack_low = own_stack(&stack_size);
    sem_post(&stopped);
    for (; !finished; hot_mutator(100))
        *heap = 1;
    return arg;
}

static void await_all(void)
{
    for (int i = 0; i < THREADS; i++)
        MUST(sem_wait(&stopped) == 0);
}

int main(void)
{
    struct sigaction stop = {.sa_sigaction = on_stop, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&stop.sa_mask);
    MUST(sigaction(SIGPWR, &stop, NULL) == 0);
    on_signal(SIGXCPU, on_resume, SA_RESTART);
    on_signal(SIGSEGV, on_write, 0);
    sem_init(&stopped, 0, 0);
    heap = map_guarded(1);

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(mutate, NULL);
    await_all();
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < THREADS; i++)
            pthread_kill(threads[i], SIGPWR);
        await_all();
        MUST(mprotect((void *)heap, 1, PROT_READ) == 0);
        generation++;
        for (int i = 0; i < THREADS; i++)
            pthread_kill(threads[i], SIGXCPU);
        usleep(MS);
    }
    finished = 1;
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    CHECK(faults > 0, "no write was tracked");
    return ok();
}
