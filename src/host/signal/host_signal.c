#include "host/signal/host_signal.h"

#include "host/signal/kernel.h"

/* With the signals from 32 to 34, which C libraries keep for themselves. */
#define UNBLOCKABLE (signal_bit(SIGKILL) | signal_bit(SIGSTOP) | UINT64_C(7) << 31)

struct host_signals host_signals;
SIGNAL_SAFE_TLS struct thread_view thread_view;

struct host_action host_action_get(int signal)
{
    return host_signals.actions[signal][host_signals.current_action[signal]];
}

void host_action_set(int signal, struct host_action action)
{
    uint8_t spare = !host_signals.current_action[signal];
    host_signals.actions[signal][spare] = action;
    host_signals.current_action[signal] = spare;
}

bool has_flags_of_go(const struct host_action *action)
{
    unsigned flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    return (action->flags & (flags | SA_NODEFER | SA_RESETHAND)) == flags &&
           (action->mask | UNBLOCKABLE) == ~UINT64_C(0);
}

bool expects_kernel_stack(const struct host_action *action)
{
    return host_signals.has_go && has_flags_of_go(action);
}

bool host_blocks_tick(uint64_t kernel_mask)
{
    return thread_view.blocked && !(thread_view.blocked_with & ~kernel_mask);
}

void thread_view_set(bool blocked, uint64_t kernel_mask)
{
    thread_view.blocked_with = kernel_mask & ~(UNBLOCKABLE | signal_bit(host_signals.tick));
    thread_view.blocked = blocked;
    if (current_thread) {
        current_thread->waits_for_signals = thread_view.waiting;
        current_thread->accepts_signals = !blocked || thread_view.waiting;
    }
}

enum signal_owner tick_signal_owner(const siginfo_t *info)
{
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == OWN_SIGNAL_VALUE)
        return SIGNAL_OF_TIMER;
    if (info->si_code == SI_QUEUE && info->si_value.sival_ptr == OWN_SIGNAL_VALUE)
        return SIGNAL_NUDGE;
    if (info->si_code >= POLL_IN && info->si_code <= POLL_HUP && info->si_fd == PERF_TICK_FD)
        return SIGNAL_OF_PERF;
    if (info->si_code == SI_KERNEL && info->si_signo == SIGPROF && !host_signals.owns_itimer)
        return SIGNAL_OF_TIMER;
    return SIGNAL_OF_HOST;
}

static bool pending_lock(struct pending_signal *pending, enum pending_state expected)
{
    return atomic_compare_exchange_strong(&pending->state, &expected, PENDING_BUSY);
}

void pending_post(struct pending_signal *pending, const siginfo_t *info)
{
    if (pending_lock(pending, PENDING_NONE)) {
        copy_bytes(pending->info, info, sizeof pending->info);
        pending->state = PENDING_READY;
    }
}

static bool pending_take(struct pending_signal *pending, siginfo_t *info)
{
    if (pending->state != PENDING_READY || !pending_lock(pending, PENDING_READY))
        return false;
    copy_bytes(info, pending->info, sizeof pending->info);
    pending->state = PENDING_NONE;
    return true;
}

bool pending_take_any(siginfo_t *info)
{
    return pending_take(&thread_view.pending, info) ||
           (current_thread && pending_take(&current_thread->sent, info)) ||
           pending_take(&host_signals.pending, info);
}

bool pending_any(void)
{
    return thread_view.pending.state == PENDING_READY ||
           (current_thread && current_thread->sent.state == PENDING_READY) ||
           host_signals.pending.state == PENDING_READY;
}

void nudge(uint32_t tid)
{
    siginfo_t info = {.si_signo = host_signals.tick, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = OWN_SIGNAL_VALUE;
    kernel_call(SYS_rt_tgsigqueueinfo, host_signals.pid, tid ? tid : kernel_call(SYS_gettid),
                info.si_signo, &info);
}

static void nudge_a_taker(void)
{
    struct thread *thread;
    EACH_THREAD (thread) {
        if (thread->state >= THREAD_FOUND && thread->accepts_signals && thread != current_thread) {
            nudge(thread->tid);
            return;
        }
    }
}

/* Blocks the signal in earnest and sends it again, so that the host's signalfd gets it. Ticks
 * would show up there too, so the thread goes unsampled until it next changes its mask. */
static void return_to_kernel(const siginfo_t *info, ucontext_t *context)
{
    int signal = info->si_signo;
    uint32_t tid = kernel_call(SYS_gettid);
    *(unaligned_word *)&context->uc_sigmask |= signal_bit(signal);
    thread_view.held = true;
    if (current_thread)
        kernel_call(SYS_timer_settime, current_thread->timer, 0, &(struct itimerspec){0});
    if (info->si_code == SI_TKILL)
        kernel_call(SYS_rt_tgsigqueueinfo, host_signals.pid, tid, signal, info);
    else /* Given the caller's tid, the kernel lets it keep any si_code. */
        kernel_call(SYS_rt_sigqueueinfo, tid, signal, info);
}

void host_signal_arrived(const siginfo_t *info, ucontext_t *context)
{
    if (!host_blocks_tick(*(unaligned_word *)&context->uc_sigmask)) {
        pending_post(thread_view.pending.state ? &host_signals.pending : &thread_view.pending,
                     info);
    } else if (host_signals.has_signalfd) {
        return_to_kernel(info, context);
    } else if (info->si_code == SI_TKILL) {
        pending_post(&thread_view.pending, info);
    } else {
        pending_post(&host_signals.pending, info);
        nudge_a_taker();
    }
}

void host_signal_send(struct thread *thread, const siginfo_t *info)
{
    void *handler = host_action_get(info->si_signo).handler;
    bool ignored = handler == (void *)SIG_IGN ||
                   (handler == (void *)SIG_DFL && is_ignored_by_default(info->si_signo));
    if (ignored && thread->accepts_signals && !thread->waits_for_signals)
        return;
    pending_post(&thread->sent, info);
    if (thread->accepts_signals) /* a needless nudge could end a sleep early */
        nudge(thread->tid);
}

void echo_tick_to_go(struct thread *thread, siginfo_t *info)
{
    struct host_action action = host_action_get(info->si_signo);
    if (LIKELY(!host_signals.has_go) || !expects_kernel_stack(&action))
        return;
    int64_t now_ns = monotonic_ns();
    if (now_ns >= thread->next_echo_ns) {
        thread->next_echo_ns = now_ns + 10 * NS_PER_MS;
        info->si_code = SI_TKILL;
        info->si_pid = (pid_t)host_signals.pid;
        pending_post(&thread_view.pending, info);
    }
}
