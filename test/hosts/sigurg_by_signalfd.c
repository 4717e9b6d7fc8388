/* Reads its own SIGURG from a signalfd, between bursts of work, as PostgreSQL does.
 * A profiler's handler takes the signal first, or its ticks show up among the program's. */
#include "common.h"
#include <sys/signalfd.h>

DEFINE_HOT(hot_before_signals)
DEFINE_HOT(hot_between_signals)

static void read_own_signals(const sigset_t *set, void (*work)(long))
{
    struct signalfd_siginfo info;
    MUST(sigprocmask(SIG_BLOCK, set, NULL) == 0);
    int fd = signalfd(-1, set, SFD_NONBLOCK);
    for (int round = 0; round < 20; round++) {
        MUST((round % 2 ? raise(SIGURG) : kill(getpid(), SIGURG)) == 0);
        work(5 * MS);
        MUST(read(fd, &info, sizeof info) == sizeof info);
        CHECK(info.ssi_pid == (uint32_t)getpid(), "a foreign signal, with code %d", info.ssi_code);
        CHECK(read(fd, &info, sizeof info) < 0, "one signal too many");
    }
}

int main(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    hot_before_signals(50 * MS);
    read_own_signals(&set, hot_between_signals);
    pid_t pid = must_fork();
    if (pid == 0) {
        sigfillset(&set);
        read_own_signals(&set, hot_before_signals);
        _exit(0);
    }
    expect_exit(pid, 0);
    return ok();
}
