#include "host/sampling/engine.h"

#include "host/sampling/thread_records.h"
#include "host/signal/channel.h"
#include "host/signal/host_signal.h"

#include <sys/time.h>

int engine_choose_signal(enum engine wanted)
{
    if (wanted != ENGINE_ITIMER && ticks_can_use_timers())
        return SIGURG;
    return kernel_allows(SYS_setitimer, (const long[6]){ITIMER_PROF}) ? SIGPROF : 0;
}

void engine_arm(struct thread *thread, bool is_new)
{
    /* A new thread and the start of a recording may both get here. */
    if (atomic_exchange(&thread->arming_epoch, channel.epoch) == channel.epoch)
        return;
    meter_start(&thread->meter, thread->tid, is_new);
    thread->armed_at_ns = monotonic_ns();
    thread->switch_watch = (struct switch_watch){.last.time_ns = is_new ? thread->armed_at_ns : 0};
    thread_announce(thread);
    thread->armed_epoch = channel.epoch;
    if (channel.takes_ticks && host_signals.tick != SIGPROF &&
        !(thread_timer_is_affordable() && ticks_start_thread_timer(thread)))
        channel_note("Some threads got no timer: the limit on pending signals (ulimit -i) is "
                     "low, or a seccomp filter forbids timers.");
}

void engine_start(void)
{
    if (channel.open && channel.takes_ticks)
        ticks_set_itimer(channel.interval_ns);
}

void engine_stop(void)
{
    ticks_set_itimer(0);
}
