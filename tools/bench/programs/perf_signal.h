#ifndef WICK_BENCH_PERF_SIGNAL_H
#define WICK_BENCH_PERF_SIGNAL_H

#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Runs a handler on this thread after every INTERVAL_US of its CPU time, as wick's ticks do. */
static inline void start_perf_signal(void (*handler)(int, siginfo_t *, void *))
{
    const char *interval = getenv("INTERVAL_US");
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct f_owner_ex owner = {F_OWNER_TID, gettid()};
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = 1000 * (interval ? strtol(interval, NULL, 10) : 250),
        .exclude_kernel = 1,
    };
    sigaction(SIGURG, &action, NULL);
    int fd = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 || fcntl(fd, F_SETOWN_EX, &owner) < 0 || fcntl(fd, F_SETSIG, SIGURG) < 0 ||
        fcntl(fd, F_SETFL, O_ASYNC) < 0)
        err(1, "perf event");
}

#endif
