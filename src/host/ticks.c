#include "host/ticks.h"

#include "host/request.h"
#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"
#include "host/signals.h"
#include "host/thread_records.h"

#include <sys/time.h>

static int create_timer(uint32_t tid)
{
    /* The kernel's struct sigevent: C libraries disagree on the name of the last field. */
    struct {
        void *value;
        int signal, notify, tid, padding[11];
    } event = {OWN_SIGNAL_VALUE,
               host_signals.tick ? host_signals.tick : SIGURG,
               SIGEV_THREAD_ID,
               (int)tid,
               {0}};
    int timer = -1;
    kernel_call(SYS_timer_create, thread_clock_id(tid, THREAD_EXACT), &event, &timer);
    return timer;
}

bool thread_timers_work(void)
{
    int timer = create_timer(kernel_call(SYS_gettid));
    return timer >= 0 && kernel_call(SYS_timer_delete, timer) == 0;
}

void ticks_arm(struct thread *thread, bool is_new)
{
    /* A new thread and the start of a recording may both get here. */
    if (atomic_exchange(&thread->arming_epoch, channel.epoch) == channel.epoch)
        return;
    meter_start(&thread->meter, thread->tid, is_new);
    thread->armed_at_ns = monotonic_ns();
    thread_announce(thread);
    thread->armed_epoch = channel.epoch;
    if (channel.uses_itimer)
        return;
    thread_delete_timer(thread);
    thread->timer = thread_timer_is_affordable() ? create_timer(thread->tid) : -1;
    if (!timer_set_period(thread->timer, channel.interval_ns))
        channel_note("Some threads got no timer: the limit on pending signals (ulimit -i) is "
                     "low, or a seccomp filter forbids timers.");
}

static void set_itimer(int64_t period_ns)
{
    struct timeval period = {period_ns / NS_PER_S, period_ns % NS_PER_S / NS_PER_US};
    kernel_call(SYS_setitimer, ITIMER_PROF, (&(struct itimerval){period, period}));
}

void ticks_resume_itimer(void)
{
    if (channel.uses_itimer && channel.open && !host_signals.owns_itimer)
        set_itimer(channel.interval_ns);
}

void ticks_suspend_itimer(void)
{
    if (!channel.uses_itimer || host_signals.owns_itimer)
        return;
    set_itimer(0);
    /* Ignoring a signal for a moment discards a pending one. */
    uint64_t ignore[4] = {(uintptr_t)SIG_IGN}, ours[4];
    if (kernel_call(SYS_rt_sigaction, SIGPROF, ignore, ours, sizeof(uint64_t)) == 0)
        kernel_call(SYS_rt_sigaction, SIGPROF, ours, 0, sizeof(uint64_t));
}

void ticks_yield_itimer(void)
{
    ticks_suspend_itimer();
    host_signals.owns_itimer = true;
    channel_note("A program took ITIMER_PROF for itself, which ended its sampling by setitimer.");
}

void ticks_refuse_perf(void)
{
    if (!channel_enter())
        return;
    if (!channel.guest) { /* who has none, and must leave its parent's alone */
        channel.ring.control->refuses_perf++;
        await_worker(&channel.ring.control->uses_perf, 0);
    }
    channel_leave();
}

void ticks_avoid_signalfd(const sigset_t *watched)
{
    struct thread *self = current_thread, *thread;
    bool can_move = host_signals.tick == SIGURG && !sigismember(watched, SIGWINCH) && self;
    /* Only a thread itself can make its mask real. */
    EACH_THREAD (thread)
        can_move &= thread == self || thread->state == THREAD_FREE;

    ticks_refuse_perf();
    if (!can_move) {
        /* See return_to_kernel, which can stop a timer at once but not the worker's perf event. */
        host_signals.has_signalfd = true;
        signals_requeue_pending();
        return;
    }
    thread_delete_timer(self);
    signals_move_ticks(SIGWINCH);
    if (channel_enter()) {
        self->timer = create_timer(self->tid);
        timer_set_period(self->timer, channel.interval_ns);
        self->meter.has_perf = false;
        if (!channel.guest) {
            channel.ring.control->ticks_by_sigwinch = true;
            channel.ring.control->refuses_perf--;
        }
        channel_leave();
    }
}
