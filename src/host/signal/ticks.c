/* The timers behind ticks, and their move to the spare signal; see host_signal.h. */
#include "common/budget.h"
#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "host/signal/worker_wait.h"

#include <sys/time.h>

#define TIMER_VALUE ((void *)&host_signals)

static _Atomic bool is_moving;

enum signal_owner tick_signal_owner(const siginfo_t *info)
{
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == TIMER_VALUE)
        return SIGNAL_OF_TIMER;
    if (info->si_code >= POLL_IN && info->si_code <= POLL_HUP &&
        PERF_TICK_FD - (unsigned)info->si_fd < RATE_LEVELS)
        return SIGNAL_OF_PERF;
    if (info->si_code == SI_KERNEL && info->si_signo == SIGPROF && host_signals.tick == SIGPROF)
        return SIGNAL_OF_TIMER;
    if (info->si_code == SI_QUEUE && (uintptr_t)info->si_value.sival_ptr == STOP_TICKS_VALUE)
        return SIGNAL_TO_STOP;
    return SIGNAL_OF_HOST;
}

static int create_timer(uint32_t tid, int signal)
{
    /* The kernel's struct sigevent: C libraries disagree on the name of the last field. */
    struct {
        void *value;
        int signal, notify, tid, padding[11];
    } event = {TIMER_VALUE, signal, SIGEV_THREAD_ID, (int)tid, {0}};
    int timer = -1;
    kernel_call(SYS_timer_create, thread_clock_id(tid, THREAD_EXACT), &event, &timer);
    return timer;
}

bool ticks_can_use_timers(void)
{
    int timer = create_timer(kernel_call(SYS_gettid), SIGURG);
    return timer >= 0 && kernel_call(SYS_timer_delete, timer) == 0;
}

bool ticks_start_thread_timer(struct thread *thread)
{
    int signal, timer;
    do { /* again, if another thread has stepped aside meanwhile */
        signal = host_signals.tick;
        timer = create_timer(thread->tid, thread->blocks_borrowed ? SPARE_SIGNAL : signal);
        int old_timer = atomic_exchange(&thread->timer, timer);
        if (old_timer >= 0)
            kernel_call(SYS_timer_delete, old_timer);
    } while (signal != host_signals.tick);
    return timer_set_period(timer, channel.interval_ns) || thread->timer >= 0;
}

void signal_discard_pending(int signal)
{
    struct host_action ignore = {.handler = (void *)SIG_IGN}, before;
    if (kernel_call(SYS_rt_sigaction, signal, &ignore, &before, sizeof before.mask) == 0)
        kernel_call(SYS_rt_sigaction, signal, &before, 0, sizeof before.mask);
}

void signal_send_again(int signal, const siginfo_t *info)
{
    uint32_t tid = kernel_call(SYS_gettid);
    if (info->si_code == SI_TKILL)
        kernel_call(SYS_rt_tgsigqueueinfo, host_signals.pid, tid, signal, info);
    else /* Given the caller's tid, the kernel lets it keep any si_code. */
        kernel_call(SYS_rt_sigqueueinfo, tid, signal, info);
}

bool signal_take_pending(int signal, siginfo_t *info)
{
    uint64_t pending = 0, set = signal_bit(signal);
    kernel_call(SYS_rt_sigpending, &pending, sizeof pending);
    while (pending & set &&
           kernel_call(SYS_rt_sigtimedwait, &set, info, &(struct timespec){0}, sizeof set) > 0) {
        enum signal_owner owner = tick_signal_owner(info);
        if (owner != SIGNAL_OF_TIMER && owner != SIGNAL_OF_PERF)
            return true;
    }
    return false;
}

/* Disarming the timer tells its period. After a raw fork, its id may be one of the host's. */
static void set_next_expiry(int64_t delay_ns)
{
    int timer = current_thread ? current_thread->timer : -1;
    struct itimerspec setting = {0};
    if (timer < 0 || kernel_call(SYS_getpid) != host_signals.pid ||
        kernel_call(SYS_timer_settime, timer, 0, &(struct itimerspec){0}, &setting) < 0)
        return;
    setting.it_value = (struct timespec){delay_ns / NS_PER_S, delay_ns % NS_PER_S};
    kernel_call(SYS_timer_settime, timer, 0, &setting);
}

void ticks_hold(void)
{
    siginfo_t info;
    set_next_expiry(NS_PER_S); /* a virtual CPU's wait for a real one may count as CPU time */
    if (carries_ticks(SPARE_SIGNAL) && signal_take_pending(SPARE_SIGNAL, &info))
        signal_send_again(SPARE_SIGNAL, &info);
}

void ticks_release(void)
{
    set_next_expiry(1);
}

void ticks_set_itimer(int64_t period_ns)
{
    if (host_signals.tick != SIGPROF)
        return;
    struct timeval period = {period_ns / NS_PER_S, period_ns % NS_PER_S / NS_PER_US};
    kernel_call(SYS_setitimer, ITIMER_PROF, (&(struct itimerval){period, period}));
    if (!period_ns) /* it would survive an exec, and kill the new program */
        signal_discard_pending(SIGPROF);
}

bool ticks_refuse_perf(void)
{
    if (!channel_enter())
        return true;
    struct ring_control *control = channel.ring.control;
    if (!channel.guest) /* who has none, and must leave its parent's alone */
        control->refuses_perf++;
    bool is_done = channel.guest || worker_await(&control->uses_perf, 0);
    channel_leave();
    return is_done;
}

static void delete_timers(void)
{
    struct thread *thread;
    EACH_THREAD (thread)
        thread_delete_timer(thread);
}

static void restart_timers(void)
{
    if (!channel_enter()) {
        delete_timers(); /* each outlives its recording until its next tick */
        return;
    }
    struct thread *thread;
    EACH_THREAD (thread) {
        if (!channel.takes_ticks || thread->state < THREAD_FOUND ||
            thread->armed_epoch != channel.epoch ||
            (thread->timer < 0 && host_signals.borrowed != SIGPROF))
            continue;
        if (!ticks_start_thread_timer(thread) && thread == current_thread)
            channel_note("A program took over wick's signal, and no timer could be made for "
                         "another: that ended its sampling.");
    }
    if (!channel.guest)
        channel.ring.control->tick_signal = SPARE_SIGNAL;
    channel_leave();
}

static void move_ticks(int borrowed)
{
    bool perf_has_ended = ticks_refuse_perf();
    ticks_set_itimer(0);
    struct host_action action;
    if (action_read(SPARE_SIGNAL, &action) < 0)
        return;
    host_signals.tick = SPARE_SIGNAL;
    action_install(SPARE_SIGNAL, action);
    restart_timers();
    signal_discard_pending(borrowed);

    /* A timer that a sandbox does not let us delete goes on sending the borrowed signal. */
    if (!host_signals.has_hidden && perf_has_ended &&
        kernel_allows(SYS_timer_delete, (const long[6]){0}))
        host_signals.borrowed = 0;
    action_install(borrowed, host_action_get(borrowed));
}

void ticks_step_aside_blocked(void)
{
    while (atomic_exchange(&is_moving, true))
        kernel_call(SYS_sched_yield);
    if (host_signals.borrowed && host_signals.tick == host_signals.borrowed)
        move_ticks(host_signals.borrowed);
    is_moving = false;
}

void ticks_step_aside(void)
{
    int borrowed = host_signals.borrowed;
    if (!borrowed || (host_signals.tick != borrowed && !is_moving))
        return;
    uint64_t mask = kernel_change_mask(SIG_SETMASK, ~UINT64_C(0));
    ticks_step_aside_blocked();
    kernel_change_mask(SIG_SETMASK, mask_renewed(mask));
}

void ticks_stop(void)
{
    bool is_recording = channel_enter();
    if (is_recording)
        channel.open = false;
    ticks_set_itimer(0);
    delete_timers();
    if (!is_recording)
        return;
    if (!channel.guest)
        channel.ring.control->tick_signal = 0;
    channel_leave();
}

void ticks_follow_fork(void)
{
    host_signals.pid = kernel_call(SYS_getpid);
    is_moving = false;
}
