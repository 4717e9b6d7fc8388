#include "host/process/signals.h"

#include "host/process/next.h"
#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"

#include <errno.h>
#include <string.h>

/* Sanitizers and libjsig replace sigaction, and would defer or chain our handler. */
#ifdef __GLIBC__
int __sigaction(int number, const struct sigaction *action, struct sigaction *old);
#define kernel_sigaction __sigaction
#else
#define kernel_sigaction NEXT(sigaction)
#endif

static _Atomic bool stops_routing;

bool in_borrowed_memory(void)
{
    long pid = kernel_call(SYS_getpid);
    return pid > 0 && pid != host_signals.pid;
}

static struct host_action from_libc(const struct sigaction *action)
{
    uint64_t mask = first_word(&action->sa_mask) & ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
    return (struct host_action){(void *)action->sa_handler, mask, action->sa_flags};
}

static struct sigaction to_libc(struct host_action action)
{
    struct sigaction converted = {.sa_handler = action.handler, .sa_flags = action.flags};
    memcpy(&converted.sa_mask, &action.mask, sizeof action.mask);
    return converted;
}

static bool is_guarded(int number)
{
    return host_signals.guards_faults && (number == SIGSEGV || number == SIGBUS);
}

bool signals_always_routes(int number)
{
    return number == host_signals.tick || is_guarded(number);
}

/* Go has to be known before its first handler is judged. */
static void look_for_go(const struct host_action *action)
{
    static _Atomic(void *) last_seen;
    if (!host_signals.has_go && is_function(action->handler) && has_flags_of_go(action) &&
        atomic_exchange(&last_seen, action->handler) != action->handler)
        host_signals.has_go = module_is_go((uintptr_t)action->handler);
}

static bool needs_routing(int number, const struct host_action *action)
{
    look_for_go(action);
    if (signals_always_routes(number))
        return true;
    return !stops_routing && is_function(action->handler) && !expects_kernel_stack(action) &&
           (action->flags & SA_ONSTACK || action->mask & signal_bit(host_signals.tick));
}

/* The action that the kernel gets in place of the host's. */
static struct sigaction routed(int number, struct host_action action)
{
    if (number == host_signals.tick)
        action.flags = SA_ONSTACK | (is_function(action.handler) ? action.flags : SA_RESTART);
    if (signals_always_routes(number))
        action.flags &= ~SA_RESETHAND;
    /* Not sigfillset, which leaves out the signal that cancels a thread. */
    return to_libc(
        (struct host_action){(void *)signal_entry, ~UINT64_C(0), action.flags | SA_SIGINFO});
}

static void show_host_action(struct sigaction *shown, struct host_action action)
{
    if (shown->sa_sigaction == signal_entry) {
        void (*restorer)(void) = shown->sa_restorer;
        *shown = to_libc(action);
        shown->sa_restorer = restorer;
    }
}

/* Routes the action that the kernel has now, if that is needed and not yet done. */
static int take_over(int number)
{
    struct sigaction current;
    if (kernel_sigaction(number, NULL, &current) < 0)
        return -1;
    struct host_action action = from_libc(&current);
    if (current.sa_sigaction == signal_entry || !needs_routing(number, &action))
        return 0;
    host_action_set(number, action);
    current = routed(number, action);
    return kernel_sigaction(number, &current, NULL);
}

static void discard_pending(void)
{
    for (siginfo_t info; pending_take_any(&info);)
        continue;
}

int signals_change_action(int number, const struct sigaction *action, struct sigaction *old)
{
    struct host_action previous = host_action_get(number), wanted = {0};
    if (action)
        wanted = from_libc(action);
    bool routes = action && needs_routing(number, &wanted) && !in_borrowed_memory();
    bool is_tick = number == host_signals.tick;
    /* Ruby swaps its fault handler while it compacts, just when ticks fault: ours must stay in. */
    bool may_be_kept = is_guarded(number) && NEXT(sigaction) != kernel_sigaction;

    struct sigaction replacement;
    if (routes && !may_be_kept) {
        host_action_set(number, wanted);
        replacement = routed(number, wanted);
        action = &replacement;
    }
    int result =
        is_tick ? kernel_sigaction(number, action, old) : NEXT(sigaction)(number, action, old);
    if (result == 0 && old)
        show_host_action(old, previous);
    /* Afterwards, since libjsig may have kept the action to itself. */
    if (result == 0 && routes && may_be_kept)
        take_over(number);
    if (routes && is_tick && wanted.handler == (void *)SIG_IGN)
        discard_pending();
    return result;
}

int signals_claim(int tick)
{
    if (host_signals.tick)
        return (host_signals.tick == SIGPROF) == (tick == SIGPROF) ? 0 : -EBUSY;
    const long none[6] = {0};
    if (!kernel_allows(SYS_rt_sigaction, none) || !kernel_allows(SYS_rt_sigprocmask, none))
        return -EPERM;
    host_signals.pid = kernel_call(SYS_getpid);
    host_signals.tick = tick;
    if (take_over(tick) < 0) {
        host_signals.tick = 0;
        return -errno;
    }
    for (int number = 1; number < NSIG; number++)
        take_over(number);
    return 0;
}

void signals_guard_faults(void)
{
    host_signals.guards_faults = true;
    take_over(SIGSEGV);
    take_over(SIGBUS);
}

static void give_back_actions(int kept)
{
    host_signals.guards_faults = false;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction current;
        if (number != kept && kernel_sigaction(number, NULL, &current) == 0 &&
            current.sa_sigaction == signal_entry) {
            current = to_libc(host_action_get(number));
            kernel_sigaction(number, &current, NULL);
        }
    }
}

bool signals_stop_routing(void)
{
    int tick = host_signals.tick;
    if (!tick || is_function(host_action_get(tick).handler))
        return false;
    give_back_actions(tick);
    stops_routing = true;
    return true;
}

void signals_surrender(void)
{
    if (!host_signals.tick)
        return;
    signals_expose();
    give_back_actions(0);
    if (current_thread && current_thread->host_signal_stack.ss_size)
        kernel_call(SYS_sigaltstack, &current_thread->host_signal_stack);
    host_signals.tick = 0;
}

void signals_move_ticks(int tick)
{
    int old_tick = host_signals.tick;
    struct sigaction action = to_libc(host_action_get(old_tick));
    kernel_sigaction(old_tick, &(struct sigaction){.sa_handler = SIG_IGN}, NULL); /* drops ticks */
    signals_expose();
    kernel_sigaction(old_tick, &action, NULL);
    signals_requeue_pending();

    /* Its action is set again, since that of the tick signal has flags of its own. */
    signals_change_action(tick, NULL, &action);
    kernel_sigaction(tick, &action, NULL);
    host_signals.tick = 0;
    signals_claim(tick);
    signals_begin_thread(false);
}

void signals_begin_thread(bool inherits_block)
{
    uint64_t bit = signal_bit(host_signals.tick), mask = kernel_change_mask(SIG_BLOCK, 0);
    thread_view_set(mask & bit || inherits_block, mask);
    if (mask & bit)
        kernel_change_mask(SIG_UNBLOCK, bit);
}

void signals_follow_fork(void)
{
    host_signals.pid = kernel_call(SYS_getpid);
    discard_pending();
}

static bool host_ignores_tick(void)
{
    return host_action_get(host_signals.tick).handler == (void *)SIG_IGN;
}

void signals_expose(void)
{
    int tick = host_signals.tick;
    if (!tick)
        return;
    struct sigaction current;
    if (host_ignores_tick() && kernel_sigaction(tick, NULL, &current) == 0 &&
        current.sa_sigaction == signal_entry)
        kernel_sigaction(tick, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    if (thread_view.blocked && host_blocks_tick(kernel_change_mask(SIG_BLOCK, 0)))
        kernel_change_mask(SIG_BLOCK, signal_bit(tick));
}

void signals_conceal(void)
{
    int tick = host_signals.tick;
    if (!tick || in_borrowed_memory())
        return;
    if (host_ignores_tick())
        take_over(tick);
    if (thread_view.blocked && host_blocks_tick(kernel_change_mask(SIG_BLOCK, 0)))
        kernel_change_mask(SIG_UNBLOCK, signal_bit(tick));
}

void signals_release_hold(void)
{
    if (thread_view.held && current_thread)
        timer_set_period(current_thread->timer, channel.interval_ns);
    thread_view.held = false;
}

void signals_requeue_pending(void)
{
    siginfo_t info = {0};
    while (pending_take_any(&info))
        kernel_call(SYS_rt_sigqueueinfo, kernel_call(SYS_gettid), info.si_signo, &info);
}

bool signals_send_own(pid_t pid, pid_t tid, int number, const union sigval *value)
{
    if (!number || number != host_signals.tick || host_signals.has_signalfd ||
        pid != (pid_t)host_signals.pid || in_borrowed_memory())
        return false;
    struct thread *thread = thread_find(tid);
    if (!thread || thread->state != THREAD_RUNNING || !thread->reports_its_end)
        return false;
    siginfo_t info = {.si_signo = number, .si_code = value ? SI_QUEUE : SI_TKILL};
    if (value)
        info.si_value = *value;
    info.si_pid = pid;
    info.si_uid = getuid();
    host_signal_send(thread, &info);
    return true;
}
