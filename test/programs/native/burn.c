/* burn STEP...: runs steps in turn, for the tests of whole recordings.
 *
 *   cpu:MS        spins in hot_main            deep:N     spins N calls deep
 *   threads:N     N threads alive at once      say        prints the pid
 *   wait          waits for a line of input    kill:N     sends itself signal N
 *   count:N       prints how often signal N came in a second
 *   daemon:MS     leaves a daemon that spins   sleep:MS   sleeps in hot_nap
 *   volley:MS     two threads wake each other in turn, for that much CPU time
 *   relay:ROUNDS  a hundred threads wake each other in a circle, and each works for 20 us
 *   paced:MS      wakes by the clock every millisecond, and works for a tenth of it */
#include "../../hosts/common.h"

#include <semaphore.h>

static pthread_barrier_t barrier;
static volatile sig_atomic_t signals;

DEFINE_HOT(hot_main)
DEFINE_HOT(hot_thread)
DEFINE_HOT(hot_daemon)

NOINLINE static int descend(long depth)
{
    volatile char frame[depth == 7 ? 256 * KIB : 8]; /* NOLINT */
    frame[0] = 0;
    if (depth > 1)
        descend(depth - 1);
    else
        hot_main(300 * MS);
    return frame[0];
}

NOINLINE static void hot_nap(long us)
{
    MUST(usleep(us) == 0);
}

static void *gather(void *arg)
{
    pthread_setname_np(pthread_self(), "gatherer");
    hot_thread(300);
    pthread_barrier_wait(&barrier);
    return arg;
}

static int pipes[2][2];

static void *return_volleys(void *arg)
{
    for (char ball; read(pipes[0][0], &ball, 1) == 1;)
        MUST(write(pipes[1][1], &ball, 1) == 1);
    return arg;
}

NOINLINE static void hot_volley(long us)
{
    pthread_t partner;
    MUST(pipe(pipes[0]) == 0 && pipe(pipes[1]) == 0);
    MUST(pthread_create(&partner, NULL, return_volleys, NULL) == 0);
    char ball = 0;
    for (long end = clock_us(CLOCK_THREAD_CPUTIME_ID) + us;
         clock_us(CLOCK_THREAD_CPUTIME_ID) < end;)
        MUST(write(pipes[0][1], &ball, 1) == 1 && read(pipes[1][0], &ball, 1) == 1);
    close(pipes[0][1]);
    pthread_join(partner, NULL);
}

enum { RUNNERS = 100 };
static sem_t batons[RUNNERS];
static long relay_rounds;

static void *run_relay(void *arg)
{
    static _Atomic int next_place;
    int place = next_place++ % RUNNERS;
    for (long round = 0; round < relay_rounds; round++) {
        while (sem_wait(&batons[place]) < 0)
            continue;
        hot_main(20);
        sem_post(&batons[(place + 1) % RUNNERS]);
    }
    return arg;
}

static void relay(long rounds)
{
    relay_rounds = rounds;
    for (int place = 0; place < RUNNERS; place++)
        sem_init(&batons[place], 0, place == 0);
    run_threads(RUNNERS, run_relay);
}

static void work_paced(long rounds)
{
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    while (rounds-- > 0) {
        next.tv_nsec += 1000000;
        next =
            (struct timespec){next.tv_sec + next.tv_nsec / 1000000000, next.tv_nsec % 1000000000};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
        hot_main(100);
    }
}

static void count_signal(int sig, siginfo_t *info, void *context)
{
    signals++;
}

static void run_step(const char *name, long number)
{
    if (strcmp(name, "cpu") == 0) {
        hot_main(number * MS);
    } else if (strcmp(name, "deep") == 0) {
        descend(number);
    } else if (strcmp(name, "sleep") == 0) {
        hot_nap(number * MS);
    } else if (strcmp(name, "volley") == 0) {
        hot_volley(number * MS);
    } else if (strcmp(name, "relay") == 0) {
        relay(number);
    } else if (strcmp(name, "paced") == 0) {
        work_paced(number);
    } else if (strcmp(name, "threads") == 0) {
        pthread_barrier_init(&barrier, NULL, number);
        run_threads(number, gather);
    } else if (strcmp(name, "say") == 0) {
        dprintf(STDOUT_FILENO, "%d\n", getpid());
    } else if (strcmp(name, "wait") == 0) {
        for (int c = 0; c != '\n' && c != EOF;)
            c = getchar();
    } else if (strcmp(name, "kill") == 0) {
        forbid_core_dumps();
        raise(number);
    } else if (strcmp(name, "count") == 0) {
        on_signal(number, count_signal, 0);
        dprintf(STDOUT_FILENO, "ready\n");
        for (long end = clock_us(CLOCK_MONOTONIC) + 1000 * MS; clock_us(CLOCK_MONOTONIC) < end;)
            usleep(MS);
        dprintf(STDOUT_FILENO, "%d\n", signals);
    } else if (must_fork() == 0) {
        MUST(daemon(0, 0) == 0);
        hot_daemon(number * MS);
        exit(0);
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        char *name = strdup(argv[i]), *colon = strchrnul(name, ':');
        long number = *colon ? strtol(colon + 1, NULL, 10) : 0;
        *colon = '\0';
        run_step(name, number);
        free(name);
    }
    return 0;
}
