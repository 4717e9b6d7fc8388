#include "host/sampling/engine/thread_timers.h"

#include "host/joining/request.h"
#include "host/process/signals.h"
#include "host/sampling/thread_records.h"
#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"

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

static bool works(void)
{
    int timer = create_timer(kernel_call(SYS_gettid));
    return timer >= 0 && kernel_call(SYS_timer_delete, timer) == 0;
}

static void arm_thread(struct thread *thread)
{
    thread_delete_timer(thread);
    thread->timer = thread_timer_is_affordable() ? create_timer(thread->tid) : -1;
    if (!timer_set_period(thread->timer, channel.interval_ns))
        channel_note("Some threads got no timer: the limit on pending signals (ulimit -i) is "
                     "low, or a seccomp filter forbids timers.");
}

const struct tick_engine thread_timers_engine = {
    .works = works,
    .arm_thread = arm_thread,
    .signal = SIGURG,
};

void thread_timers_refuse_perf(void)
{
    if (!channel_enter())
        return;
    if (!channel.guest) { /* who has none, and must leave its parent's alone */
        channel.ring.control->refuses_perf++;
        await_worker(&channel.ring.control->uses_perf, 0);
    }
    channel_leave();
}

void thread_timers_avoid_signalfd(const sigset_t *watched)
{
    struct thread *self = current_thread, *thread;
    bool can_move = host_signals.tick == SIGURG && !sigismember(watched, SIGWINCH) && self;
    /* Only a thread itself can make its mask real. */
    EACH_THREAD (thread)
        can_move &= thread == self || thread->state == THREAD_FREE;

    thread_timers_refuse_perf();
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
