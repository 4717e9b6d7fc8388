/* Profiles itself with SIGPROF and ITIMER_PROF and counts the ticks.
 * A profiler on the same signal or timer adds ticks, takes them away, or goes
 * blind once its handler has been replaced. */
#include "common.h"

static volatile sig_atomic_t ticks;

DEFINE_HOT(hot_self_profiled)

static void on_tick(int sig, siginfo_t *info, void *context)
{
    ticks++;
}

int main(void)
{
    on_signal(SIGPROF, on_tick, SA_RESTART);
    set_interval_timer(ITIMER_PROF, 20 * MS);
    hot_self_profiled(500 * MS);
    set_interval_timer(ITIMER_PROF, 0);
    int counted = ticks;
    CHECK(counted >= 15 && counted <= 35, "%d ticks, wanted about 25", counted);
    hot_self_profiled(100 * MS);
    CHECK(ticks == counted, "%d ticks with the timer off", ticks - counted);
    return ok();
}
