/* Shared by all hosts: CPU burn loops, checks, and thread and child helpers.
 * A host prints "ok" and exits 0, or prints the cause on stderr and exits 1.
 * It exits 77 when the system lacks a feature that it needs. */
#ifndef HOSTS_COMMON_H
#define HOSTS_COMMON_H

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS 1000L /* durations are in microseconds */
#define KIB 1024L
#define MIB (1024 * KIB)

#define NOINLINE __attribute__((noipa))
#define INLINE static inline __attribute__((always_inline))

#define QUIT(code, ...) \
    (dprintf(STDERR_FILENO, __VA_ARGS__), dprintf(STDERR_FILENO, "\n"), _exit(code))
#define FAIL(...) QUIT(1, "FAIL: " __VA_ARGS__)
#define SKIP(...) QUIT(77, "SKIP: " __VA_ARGS__)
#define CHECK(cond, ...) ((cond) ? (void)0 : FAIL(__VA_ARGS__))
#define MUST(cond) CHECK(cond, "%s: %s", #cond, strerror(errno))

/* Usable in a signal handler and on a small stack. */
#define CHECK_IN_HANDLER(cond, text) \
    ((cond) ? (void)0                \
            : ((void)!write(STDERR_FILENO, "FAIL: " text "\n", sizeof text + 6), _exit(1)))

static inline int ok(void)
{
    puts("ok");
    return 0;
}

/* About a nanosecond per round; makes no calls and touches no memory. */
INLINE void spin(long rounds)
{
    uint64_t x = 1;
    while (rounds-- > 0) {
        x = x * 6364136223846793005ULL + 1;
        __asm__ volatile("" : "+r"(x));
    }
}

INLINE long clock_us(clockid_t clock)
{
    struct timespec now;
    MUST(clock_gettime(clock, &now) == 0);
    return now.tv_sec * 1000000L + now.tv_nsec / 1000;
}

#define FOR_CPU_TIME(us)                                       \
    for (long end_ = clock_us(CLOCK_THREAD_CPUTIME_ID) + (us); \
         clock_us(CLOCK_THREAD_CPUTIME_ID) < end_;)

/* Defines name(us), which burns that much CPU time of the calling thread. It reads the clock seldom
 * while much time is left: that is a system call, and a perf tick that falls in the kernel is lost,
 * which makes the count of samples a matter of chance. */
#define DEFINE_HOT(name)                                          \
    NOINLINE static void name(long us)                            \
    {                                                             \
        for (long end = clock_us(CLOCK_THREAD_CPUTIME_ID) + us;   \
             (us = end - clock_us(CLOCK_THREAD_CPUTIME_ID)) > 0;) \
            spin(40000 + 50 * (us < 20000 ? us : 20000));         \
    }

/* Defines name(rounds), a leaf function that needs no stack. */
#define DEFINE_HOT_LEAF(name)              \
    NOINLINE static void name(long rounds) \
    {                                      \
        spin(rounds);                      \
    }

/* Between 0.5 and 1.5 times mean, so that a loop cannot keep step with a sampler. */
static inline long uneven_us(long mean)
{
    return mean / 2 + random() % mean;
}

static inline pthread_t start_sized_thread(void *(*run)(void *), void *arg, size_t stack_size)
{
    pthread_t thread;
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    if (stack_size && stack_size < (size_t)PTHREAD_STACK_MIN) /* 128 KB on arm64 */
        stack_size = PTHREAD_STACK_MIN;
    if (stack_size)
        MUST((errno = pthread_attr_setstacksize(&attr, stack_size)) == 0);
    MUST((errno = pthread_create(&thread, &attr, run, arg)) == 0);
    pthread_attr_destroy(&attr);
    return thread;
}

static inline pthread_t start_thread(void *(*run)(void *), void *arg)
{
    return start_sized_thread(run, arg, 0);
}

static inline void *join(pthread_t thread)
{
    void *result;
    MUST((errno = pthread_join(thread, &result)) == 0);
    return result;
}

/* Runs count threads to their end; each gets its index as the argument. */
static inline void run_threads(long count, void *(*run)(void *))
{
    CHECK(count > 0, "no threads");
    pthread_t *threads = (pthread_t *)alloca(count * sizeof *threads);
    for (long i = 0; i < count; i++)
        threads[i] = start_thread(run, (void *)i);
    for (long i = 0; i < count; i++)
        join(threads[i]);
}

/* Lowest usable address of the calling thread's stack. */
static inline char *own_stack(size_t *size)
{
    pthread_attr_t attr;
    void *low;
    MUST((errno = pthread_getattr_np(pthread_self(), &attr)) == 0);
    pthread_attr_getstack(&attr, &low, size);
    pthread_attr_destroy(&attr);
    return (char *)low;
}

/* Read-write memory with an inaccessible page on either side. */
static inline char *map_guarded(size_t size)
{
    size_t page = getpagesize();
    size = (size + page - 1) / page * page;
    char *base = (char *)mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(base != MAP_FAILED);
    MUST(mprotect(base + page, size, PROT_READ | PROT_WRITE) == 0);
    return base + page;
}

/* Calls leaf(rounds) with about 400 bytes left above the stack's low end. */
NOINLINE __attribute__((unused)) static void call_near_stack_end(char *low, void (*leaf)(long),
                                                                 long rounds)
{
    char here;
    void *filler = alloca((uintptr_t)&here - (uintptr_t)low - 448);
    leaf(rounds);
    __asm__ volatile("" : : "r"(filler) : "memory");
}

static inline void on_signal(int sig, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    MUST(sigaction(sig, &action, NULL) == 0);
}

static inline void set_interval_timer(int which, long us)
{
    struct timeval period = {us / 1000000, us % 1000000};
    struct itimerval timer = {period, period};
    MUST(setitimer(which, &timer, NULL) == 0);
}

static inline char *self_path(void)
{
    static char path[PATH_MAX];
    if (!path[0])
        MUST(readlink("/proc/self/exe", path, sizeof path - 1) > 0);
    return path;
}

static inline void make_temp_dir(char *path, size_t size)
{
    const char *parent = getenv("TMPDIR");
    snprintf(path, size, "%s/host-XXXXXX", parent ? parent : "/tmp");
    MUST(mkdtemp(path));
}

static inline pid_t must_fork(void)
{
    pid_t pid = fork();
    MUST(pid >= 0);
    return pid;
}

__attribute__((noreturn)) static inline void exec_self(const char *arg)
{
    execl(self_path(), self_path(), arg, (char *)NULL);
    FAIL("exec: %s", strerror(errno));
}

/* Runs this program again in a child process, with one argument. */
static inline pid_t start_self(const char *arg)
{
    pid_t pid = must_fork();
    if (pid == 0)
        exec_self(arg);
    return pid;
}

static inline void check_status(int status, int wanted)
{
    CHECK((status & ~WCOREFLAG) == wanted, "child %s %d, wanted wait status %#x",
          WIFSIGNALED(status) ? "killed by signal" : "exited with",
          WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), wanted);
}

static inline void expect_status(pid_t pid, int wanted)
{
    int status;
    while (waitpid(pid, &status, 0) != pid)
        CHECK(errno == EINTR, "waitpid: %s", strerror(errno));
    check_status(status, wanted);
}

static inline void expect_exit(pid_t pid, int code)
{
    expect_status(pid, W_EXITCODE(code, 0));
}
static inline void expect_death(pid_t pid, int sig)
{
    expect_status(pid, W_EXITCODE(0, sig));
}

/* Returns once the child has used this much CPU time, or has ended. */
static inline void await_cpu_time(pid_t pid, long us)
{
    clockid_t clock;
    siginfo_t ended;
    MUST((errno = clock_getcpuclockid(pid, &clock)) == 0);
    do {
        usleep(10 * MS);
        ended.si_pid = 0;
        MUST(waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0);
    } while (!ended.si_pid && clock_us(clock) < us);
}

static inline void forbid_core_dumps(void)
{
    struct rlimit none = {0, 0};
    MUST(setrlimit(RLIMIT_CORE, &none) == 0);
}

#endif
