/* Reads its own SIGURG from a signalfd, between bursts of work.
 * A profiler's handler takes the signal first, or its ticks show up among the program's. */
#include "common.h"
#include <sys/signalfd.h>

DEFINE_HOT(hot_before_signals)

int main(void)
{
    sigset_t urgent;
    struct signalfd_siginfo info;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    FOR_CPU_TIME (50 * MS)
        spin(40000);
    MUST(sigprocmask(SIG_BLOCK, &urgent, NULL) == 0);
    int fd = signalfd(-1, &urgent, SFD_NONBLOCK);
    hot_before_signals(200 * MS);
    for (int round = 0; round < 20; round++) {
        MUST((round % 2 ? raise(SIGURG) : kill(getpid(), SIGURG)) == 0);
        FOR_CPU_TIME (5 * MS)
            spin(40000);
        MUST(read(fd, &info, sizeof info) == sizeof info);
        CHECK(info.ssi_pid == (uint32_t)getpid(), "a foreign signal, with code %d", info.ssi_code);
        CHECK(read(fd, &info, sizeof info) < 0, "one signal too many");
    }
    return ok();
}
