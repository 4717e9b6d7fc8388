/* Home-made benchmarks: some run for a set time, and some do fixed work.
 * Usage: paced KIND [PERCENT [MS]], where PERCENT is the cost of an operation and MS the length. */

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { OPERATIONS_PER_MS = 20, THREADS = 2 }; /* roughly, at 100% */

static long percent = 100, ms = 100;
static _Atomic long done;
static volatile sig_atomic_t has_rung;

static inline __attribute__((always_inline)) void stir(long steps)
{
    static __thread volatile unsigned long sink;
    unsigned long x = sink;
    while (steps--)
        x = (x ^ x >> 31) * 0x9e3779b97f4a7c15 + 1;
    sink = x;
}

__attribute__((noinline)) static void encode(void)
{
    stir(250 * percent);
    done++;
}

__attribute__((noinline)) static void prepare(void)
{
    stir(25000L * 3 * OPERATIONS_PER_MS * ms);
}

static long now_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void until(clockid_t clock)
{
    for (long end = now_ms(clock) + ms; now_ms(clock) < end;)
        encode();
}

static void in_threads(void (*work)(void))
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, (void *(*)(void *))(void *)work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* These run for a set time. */

static void wall(void)
{
    until(CLOCK_MONOTONIC);
}

static void cpu(void)
{
    until(CLOCK_PROCESS_CPUTIME_ID);
}

static void ring(int signal)
{
    has_rung = signal;
}

static void timer(void)
{
    signal(SIGALRM, ring);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {ms / 1000, ms % 1000 * 1000}}, NULL);
    while (!has_rung)
        encode();
}

static void doubling(void)
{
    for (long count = 1, took = 0; took < ms / 2; count *= 2) {
        long start = now_ms(CLOCK_MONOTONIC);
        for (long i = 0; i < count; i++)
            encode();
        took = now_ms(CLOCK_MONOTONIC) - start;
    }
}

static long now_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void in_slices(long slice_us, long total_ms)
{
    for (long i = 0; i < total_ms * 1000 / slice_us; i++)
        for (long end = now_us(CLOCK_MONOTONIC) + slice_us; now_us(CLOCK_MONOTONIC) < end; done++)
            stir(25 * percent);
}

static void slices(void)
{
    in_slices(400, ms);
}

static void slivers(void)
{
    in_slices(50, ms);
}

static void brief_children(void)
{
    enum { CHILD_MS = 2 };
    for (long i = 0; i < ms / CHILD_MS; i++) {
        if (fork() == 0) {
            in_slices(CHILD_MS * 1000L, CHILD_MS);
            _exit(0);
        }
        wait(NULL);
    }
}

/* Times a millisecond of operations, and then does as many as should fill the length. It
 * counts CPU time, since a busy machine can take any share of so brief a moment. */
static void calibrated(void)
{
    stir(25000L * OPERATIONS_PER_MS * 10);
    long count = 0;
    clockid_t clock = CLOCK_THREAD_CPUTIME_ID;
    for (long end = now_us(clock) + 1000; now_us(clock) < end; count++)
        encode();
    for (long i = 0; i < count * ms; i++)
        encode();
}

static void part(void)
{
    prepare();
    wall();
}

static void wall_threads(void)
{
    in_threads(wall);
}

static void wall_children(void)
{
    for (long end = now_ms(CLOCK_MONOTONIC) + ms; now_ms(CLOCK_MONOTONIC) < end; done++) {
        if (fork() == 0) {
            for (int i = 0; i < OPERATIONS_PER_MS; i++)
                encode();
            _exit(0);
        }
        wait(NULL);
    }
}

/* These do fixed work. */

static void counted(void)
{
    for (long i = 0; i < OPERATIONS_PER_MS * ms; i++)
        encode();
}

static void stopwatch(void)
{
    for (; done < percent * ms * 2; done++) {
        stir(2500);
        now_us(CLOCK_MONOTONIC);
    }
}

/* Fails if anything cuts a sleep short. */
static void sleepy(void)
{
    for (long i = 0; i < OPERATIONS_PER_MS * ms; i++) {
        encode();
        now_ms(CLOCK_PROCESS_CPUTIME_ID);
        if (i % 100 == 0 && nanosleep(&(struct timespec){0, 2000000}, NULL) < 0)
            exit(1);
    }
}

static void count_up(void)
{
    for (long i = 0; i < 400 * percent * ms; i++)
        done++;
}

static void contended(void)
{
    in_threads(count_up);
}

static void ping_pong(void)
{
    int there[2], back[2];
    char byte = 0;
    if (pipe(there) < 0 || pipe(back) < 0)
        exit(1);
    pid_t child = fork();
    for (; done < percent * ms / 2; done++)
        if (write(child ? there[1] : back[1], &byte, 1) != 1 ||
            read(child ? back[0] : there[0], &byte, 1) != 1)
            exit(1);
    if (!child)
        _exit(0);
    wait(NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"wall", wall},
                 {"cpu", cpu},
                 {"timer", timer},
                 {"doubling", doubling},
                 {"slices", slices},
                 {"slivers", slivers},
                 {"brief-children", brief_children},
                 {"calibrated", calibrated},
                 {"part", part},
                 {"threads", wall_threads},
                 {"children", wall_children},
                 {"counted", counted},
                 {"stopwatch", stopwatch},
                 {"sleepy", sleepy},
                 {"contended", contended},
                 {"ping-pong", ping_pong}};
    percent = argc > 2 ? strtol(argv[2], NULL, 10) : percent;
    ms = argc > 3 ? strtol(argv[3], NULL, 10) : ms;
    for (size_t i = 0; argc > 1 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            kinds[i].run();
            printf("encode: %ld operations\n", done);
            return 0;
        }
    }
    return 2;
}
