/* Does what its arguments say, in order, and prints its CPU time in milliseconds:
 *   spin MS, kernel MS, deep MS, threads MS, fork MS, fault PAGES, sleep TIMES, wander MS,
 *   churn MS (in threads of under half a millisecond),
 *   yield TIMES (naps until it has slept so often),
 *   files COUNT (lowers the limit; at 0, forked children cannot join),
 *   pace MS (of elapsed time, in which it wakes every 20 ms),
 *   leave MS (a child spins, and is not waited for), nocldwait (sets SA_NOCLDWAIT),
 *   killed MS (a child spins, and ends by SIGKILL), zombie MS (one spins, and stays a zombie),
 *   daemon MS (a grandchild spins in a session of its own), buffer MS (below untouched stack),
 *   brink MILLIONS (of rounds, with no stack mapped below),
 *   wait (says "ready", and reads a line), exec PROGRAM..., run PROGRAM... */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

static volatile unsigned long sink;

static double cpu_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

#define FOR_CPU_TIME(ms)                                      \
    for (double end = cpu_ms(CLOCK_THREAD_CPUTIME_ID) + (ms); \
         cpu_ms(CLOCK_THREAD_CPUTIME_ID) < end;)

static FRAME void spin(double ms)
{
    FOR_CPU_TIME (ms)
        for (int i = 0; i < 50000; i++)
            sink++;
}

static void pace(long ms)
{
    for (long wake = (long)cpu_ms(CLOCK_MONOTONIC), end = wake + ms; wake < end; wake += 20) {
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){wake / 1000, wake % 1000 * 1000000}, NULL);
        spin(3);
    }
}

static FRAME void read_zeros(long ms)
{
    static char bytes[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    FOR_CPU_TIME (ms)
        sink += read(fd, bytes, sizeof bytes);
    close(fd);
}

static FRAME void recurse(int depth, long ms)
{
    volatile char room[1024] = {0};
    if (depth)
        recurse(depth - 1, ms);
    else
        spin(ms);
    sink += room[0];
}

/* Works just above the lowest page that the stack has grown to. It makes no call there. */
static FRAME void on_brink(long millions)
{
    enum { PAGE_BYTES = 4096, SPARE_BYTES = 64 };
    volatile char *top = __builtin_alloca(1 << 20);
    volatile char *bottom = __builtin_alloca(PAGE_BYTES + (size_t)top % PAGE_BYTES - SPARE_BYTES);
    *bottom = 0;
    for (long i = 0; i < millions * 1000000; i++)
        sink++;
}

/* Hardly two of its stacks are alike. */
static FRAME void wander(int depth)
{
    if (!depth) {
        spin(0.2);
    } else if (random() % 2) {
        wander(depth - 1);
        sink++;
    } else {
        wander(depth - 1);
        sink--;
    }
}

static FRAME void touch_pages(long count)
{
    size_t page = getpagesize();
    volatile char *memory =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, count * page, MADV_NOHUGEPAGE);
    for (long i = 0; i < count; i++)
        memory[i * page] = 1;
}

static FRAME void take_naps(long count)
{
    while (count-- > 0)
        if (nanosleep(&(struct timespec){0, 2000000}, NULL) < 0)
            exit(1);
}

static long count_sleeps(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_nvcsw : 0;
}

static FRAME void nap_until_switched(long count)
{
    for (long end = count_sleeps() + count; count_sleeps() < end;)
        take_naps(1);
}

static FRAME void *in_thread(void *ms)
{
    pthread_setname_np(pthread_self(), "helper");
    spin((long)ms);
    sink++;
    return NULL;
}

static void run_two_threads(long ms)
{
    pthread_t thread;
    for (int i = 0; i < 2; i++)
        if (pthread_create(&thread, NULL, in_thread, (void *)(ms / 2)) ||
            pthread_join(thread, NULL))
            exit(1);
}

static FRAME void *in_brief_thread(void *unused)
{
    spin(0.4);
    sink++;
    return NULL;
}

static void churn(long ms)
{
    pthread_t thread;
    for (long i = 0; i < ms * 5 / 2; i++)
        if (pthread_create(&thread, NULL, in_brief_thread, NULL) || pthread_join(thread, NULL))
            exit(1);
}

static FRAME void in_child(long ms)
{
    spin(ms);
    _exit(0);
}

static void run_killed_child(long ms)
{
    if (fork() == 0) {
        spin(ms);
        raise(SIGKILL);
    }
    wait(NULL);
}

static void run_child(long ms, int wait_flags)
{
    pid_t child = fork();
    if (child == 0)
        in_child(ms);
    waitid(P_PID, child, &(siginfo_t){0}, WEXITED | wait_flags);
}

/* The pipe ends when the daemon does. */
static void run_daemon(long ms)
{
    int ends[2];
    if (pipe(ends) < 0)
        exit(1);
    if (fork() == 0) {
        if (setsid() > 0 && fork() == 0)
            in_child(ms);
        _exit(0);
    }
    close(ends[1]);
    wait(NULL);
    sink += read(ends[0], &(char){0}, 1);
}

static FRAME void with_buffer(long ms)
{
    char buffer[20 << 10];
    spin(ms);
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

static void step(const char *what, char **rest)
{
    long number = *rest ? strtol(*rest, NULL, 10) : 0;
    if (strcmp(what, "spin") == 0)
        spin(number);
    else if (strcmp(what, "kernel") == 0)
        read_zeros(number);
    else if (strcmp(what, "pace") == 0)
        pace(number);
    else if (strcmp(what, "deep") == 0)
        recurse(200, number);
    else if (strcmp(what, "brink") == 0)
        on_brink(number);
    else if (strcmp(what, "buffer") == 0)
        with_buffer(number);
    else if (strcmp(what, "daemon") == 0)
        run_daemon(number);
    else if (strcmp(what, "killed") == 0)
        run_killed_child(number);
    else if (strcmp(what, "nocldwait") == 0)
        sigaction(SIGCHLD, &(struct sigaction){.sa_flags = SA_NOCLDWAIT}, NULL);
    else if (strcmp(what, "threads") == 0)
        run_two_threads(number);
    else if (strcmp(what, "churn") == 0)
        churn(number);
    else if (strcmp(what, "wander") == 0)
        FOR_CPU_TIME (number)
            wander(400);
    else if (strcmp(what, "fault") == 0)
        touch_pages(number);
    else if (strcmp(what, "sleep") == 0)
        take_naps(number);
    else if (strcmp(what, "yield") == 0)
        nap_until_switched(number);
    else if (strcmp(what, "files") == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){number, number});
    else if (strcmp(what, "fork") == 0)
        run_child(number, 0);
    else if (strcmp(what, "zombie") == 0)
        run_child(number, WNOWAIT);
    else if (strcmp(what, "leave") == 0 && fork() == 0)
        in_child(number);
    else if (strcmp(what, "wait") == 0 && (puts("ready"), fflush(stdout) == 0))
        sink += getchar();
    else if (*rest && (strcmp(what, "exec") == 0 || (strcmp(what, "run") == 0 && fork() == 0)))
        _exit(execv(*rest, rest));
    if (strcmp(what, "run") == 0)
        wait(NULL);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        step(argv[i], argv + i + 1);
        if (strcmp(argv[i], "run") == 0)
            break;
    }
    printf("%.0f\n", cpu_ms(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
