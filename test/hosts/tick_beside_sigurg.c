/* Sleeps while a SIGURG that should not wake it and a profiler's tick come at the same moment. The
 * return from the tick makes the kernel forget the deadline, so the sleep ends with EINTR or starts
 * again. The tick is a copy of what the process's timer sends. Alone there is no timer, nor tick.
 */
#include "common.h"
#include <poll.h>
#include <stdbool.h>
#include <sys/syscall.h>

enum meeting { TICK_FIRST, TICK_SECOND, SIGURG_WENT_ELSEWHERE, IN_MASKED_WAIT, MEETINGS };

static volatile sig_atomic_t handled;

DEFINE_HOT(hot_after_sleep)

static void note_signal(int sig, siginfo_t *info, void *context)
{
    handled++;
}

static void *handle_sigurg(void *arg)
{
    on_signal(SIGURG, note_signal, 0);
    return arg;
}

static void sleep_through(enum meeting meeting, struct timespec *request)
{
    sigset_t all;
    sigfillset(&all);
    if (meeting != TICK_FIRST) {
        pthread_sigmask(SIG_BLOCK, &all, NULL);
        join(start_thread(handle_sigurg, NULL));
    }
    *request = (struct timespec){0, 300 * MS * 1000};
    CHECK(nanosleep(request, NULL) == 0, "meeting %d: %s", meeting, strerror(errno));
    hot_after_sleep(60 * MS);
    _exit(0);
}

/* The tick's return also closes the mask, before the signal that ended the wait is delivered. */
static void wait_with_mask(void *landmark)
{
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    on_signal(SIGRTMIN, note_signal, 0);
    sigprocmask(SIG_BLOCK, &all, NULL);
    MUST(ppoll(landmark, 0, NULL, &none) < 0 && errno == EINTR);
    CHECK(handled == 1, "the wait ran the handler %d times", handled);
    _exit(0);
}

static const char *read_proc(pid_t pid, const char *name)
{
    static char text[4096];
    snprintf(text, sizeof text, "/proc/%d/%s", pid, name);
    int fd = open(text, O_RDONLY);
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size < 0 ? 0 : size] = '\0';
    return text;
}

/* Returns false if the sleep was over first. */
static bool stop_in_sleep(pid_t pid, const struct timespec *request)
{
    char argument[32];
    siginfo_t change = {0};
    snprintf(argument, sizeof argument, " %p ", (const void *)request);
    while (!change.si_pid && !strstr(read_proc(pid, "syscall"), argument)) {
        usleep(MS);
        MUST(waitid(P_PID, pid, &change, WEXITED | WNOHANG | WNOWAIT) == 0);
    }
    MUST(kill(pid, SIGSTOP) == 0 && waitid(P_PID, pid, &change, WEXITED | WSTOPPED | WNOWAIT) == 0);
    return change.si_code == CLD_STOPPED;
}

static void send_tick(pid_t pid)
{
    siginfo_t tick = {.si_code = SI_TIMER};
    const char *timer = strstr(read_proc(pid, "timers"), "signal:");
    if (timer && sscanf(timer, "signal: %d/%p", &tick.si_signo, &tick.si_value.sival_ptr) == 2)
        MUST(syscall(SYS_rt_tgsigqueueinfo, pid, pid, tick.si_signo, &tick) == 0);
}

int main(void)
{
    struct timespec *request =
        mmap(NULL, sizeof *request, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    MUST(request != MAP_FAILED);
    for (enum meeting meeting = 0; meeting < MEETINGS; meeting++) {
        pid_t pid = must_fork();
        if (pid == 0 && meeting == IN_MASKED_WAIT)
            wait_with_mask(request);
        if (pid == 0)
            sleep_through(meeting, request);
        if (stop_in_sleep(pid, request)) {
            request->tv_nsec = -1; /* so a sleep that starts again fails */
            send_tick(pid);
            /* A thread takes its own signals before those of its process, and low numbers first. */
            if (meeting == TICK_FIRST)
                MUST(kill(pid, SIGURG) == 0);
            else if (meeting == TICK_SECOND)
                MUST(syscall(SYS_tgkill, pid, pid, SIGURG) == 0);
            else if (meeting == IN_MASKED_WAIT)
                for (int queued = 0; queued < 3; queued++)
                    MUST(kill(pid, SIGRTMIN) == 0);
            MUST(kill(pid, SIGCONT) == 0);
        }
        expect_exit(pid, 0);
    }
    return ok();
}
