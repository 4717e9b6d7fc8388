/* Decides which of the host's actions pass through signal_entry, and remembers those. */
#include "host/signal/host_signal.h"

/* With the signals from 32 to 34, which C libraries keep for themselves. */
#define UNBLOCKABLE (signal_bit(SIGKILL) | signal_bit(SIGSTOP) | UINT64_C(7) << 31)

struct host_signals host_signals;

/* Two for each signal, so that a handler never reads half of a change. */
static struct host_action actions[NSIG][2];
static _Atomic uint8_t current_action[NSIG];

struct host_action host_action_get(int signal)
{
    return actions[signal][current_action[signal]];
}

void host_action_set(int signal, struct host_action action)
{
    uint8_t spare = !current_action[signal];
    actions[signal][spare] = action;
    current_action[signal] = spare;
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

bool is_guarded_fault(int signal)
{
    return host_signals.guards_faults && (signal == SIGSEGV || signal == SIGBUS);
}

bool action_needs_routing(int signal, const struct host_action *action)
{
    if (carries_ticks(signal) || is_guarded_fault(signal))
        return true;
    if (!host_signals.tick || host_signals.stops_routing)
        return false;
    /* A thread that hides the signal would get it too soon, or the kernel would discard it. */
    if (signal == host_signals.borrowed)
        return is_function(action->handler) || !host_signals.kernel_discards;
    return is_function(action->handler) && action->flags & SA_ONSTACK &&
           !expects_kernel_stack(action);
}

struct host_action routed_action(int signal, struct host_action action)
{
    if (carries_ticks(signal) || !is_function(action.handler))
        action.flags = SA_ONSTACK | SA_RESTART;
    if (signal == host_signals.borrowed || is_guarded_fault(signal))
        action.flags &= ~(unsigned long)SA_RESETHAND;
    return (struct host_action){(void *)signal_entry,
                                action.flags | SA_SIGINFO |
                                    (host_signals.restorer ? HAS_RESTORER : 0),
                                host_signals.restorer, ~UINT64_C(0)};
}

int action_read(int signal, struct host_action *action)
{
    long result = kernel_call(SYS_rt_sigaction, signal, 0, action, sizeof action->mask);
    if (result == 0 && action->handler == (void *)signal_entry)
        *action = host_action_get(signal);
    return (int)result;
}

int action_install(int signal, struct host_action action)
{
    if (action_needs_routing(signal, &action)) {
        host_action_set(signal, action);
        action = routed_action(signal, action);
    } else if (is_function(action.handler)) {
        action.mask = mask_for_kernel(action.mask);
    }
    return (int)kernel_call(SYS_rt_sigaction, signal, &action, 0, sizeof action.mask);
}

void action_expose_ignored(void)
{
    struct host_action installed = {0};
    int borrowed = host_signals.borrowed;
    struct host_action action = host_action_get(borrowed);
    if (action.handler != (void *)SIG_IGN ||
        kernel_call(SYS_rt_sigaction, borrowed, 0, &installed, sizeof action.mask) < 0 ||
        installed.handler != (void *)signal_entry)
        return;
    uint64_t pending = 0;
    kernel_call(SYS_rt_sigpending, &pending, sizeof pending);
    kernel_call(SYS_rt_sigaction, borrowed, &action, 0, sizeof action.mask);
    if (pending & signal_bit(borrowed)) /* which that has discarded */
        kernel_call(SYS_tgkill, kernel_call(SYS_getpid), kernel_call(SYS_gettid), borrowed);
}
