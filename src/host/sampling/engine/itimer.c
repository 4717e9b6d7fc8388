#include "host/sampling/engine/itimer.h"

#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"

#include <sys/time.h>

static bool works(void)
{
    return kernel_allows(SYS_setitimer, (const long[6]){ITIMER_PROF});
}

static void set_period(int64_t period_ns)
{
    struct timeval period = {period_ns / NS_PER_S, period_ns % NS_PER_S / NS_PER_US};
    kernel_call(SYS_setitimer, ITIMER_PROF, (&(struct itimerval){period, period}));
}

static void start(void)
{
    if (!host_signals.owns_itimer)
        set_period(channel.interval_ns);
}

/* The timer survives an exec, and its signal would kill the new program. */
static void stop(void)
{
    if (host_signals.owns_itimer)
        return;
    set_period(0);
    /* Ignoring a signal for a moment discards a pending one. */
    uint64_t ignore[4] = {(uintptr_t)SIG_IGN}, ours[4];
    if (kernel_call(SYS_rt_sigaction, SIGPROF, ignore, ours, sizeof(uint64_t)) == 0)
        kernel_call(SYS_rt_sigaction, SIGPROF, ours, 0, sizeof(uint64_t));
}

const struct tick_engine itimer_engine = {
    .works = works,
    .start = start,
    .stop = stop,
    .signal = SIGPROF,
    .hello_flags = HELLO_ITIMER | HELLO_NO_PERF,
};

void itimer_yield(void)
{
    engine_stop();
    host_signals.owns_itimer = true;
    channel_note("A program took ITIMER_PROF for itself, which ended its sampling by setitimer.");
}
