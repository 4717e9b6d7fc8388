#include "host/process/signals.h"

#include "host/process/next.h"
#include "host/process/optional.h"
#include "host/signal/host_signal.h"

#include <errno.h>

/* Sanitizers and libjsig replace sigaction, and would defer or chain our handler. */
static __typeof__(&sigaction) libc_sigaction(void)
{
    return __sigaction ?: NEXT(sigaction);
}

bool in_borrowed_memory(void)
{
    long pid = kernel_call(SYS_getpid);
    return pid > 0 && pid != host_signals.pid;
}

static struct host_action from_libc(const struct sigaction *action)
{
    uint64_t mask = first_word(&action->sa_mask) & ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
    struct host_action converted = {(void *)action->sa_handler, (unsigned)action->sa_flags,
                                    host_signals.restorer, mask};
    converted.flags |= converted.restorer ? HAS_RESTORER : 0;
    return converted;
}

static struct sigaction to_libc(struct host_action action)
{
    return (struct sigaction){.sa_handler = action.handler,
                              .sa_mask = set_of_word(action.mask),
                              .sa_flags = (int)action.flags,
                              .sa_restorer = action.restorer};
}

/* Go has to be known before its first handler is judged. */
static void look_for_go(const struct host_action *action)
{
    static _Atomic(void *) last_seen;
    if (!host_signals.has_go && is_function(action->handler) && has_flags_of_go(action) &&
        atomic_exchange(&last_seen, action->handler) != action->handler)
        host_signals.has_go = module_is_go((uintptr_t)action->handler);
}

static bool shows_interest(int number, const struct host_action *action)
{
    return (number == host_signals.borrowed && action->handler != (void *)SIG_DFL) ||
           (is_function(action->handler) && mask_shows_interest(action->mask));
}

/* Takes over a signal whose action the host installed without passing through our interposers. */
static int take_over(int number)
{
    struct host_action action;
    int result = action_read(number, &action);
    if (result < 0)
        return result;
    look_for_go(&action);
    bool changes = action_needs_routing(number, &action) ||
                   (is_function(action.handler) && mask_for_kernel(action.mask) != action.mask);
    return changes ? action_install(number, action) : 0;
}

void signals_yield(void)
{
    if (!in_borrowed_memory())
        ticks_step_aside();
}

int signals_change_action(int number, const struct sigaction *action, struct sigaction *old)
{
    struct host_action wanted = action ? from_libc(action) : (struct host_action){0};
    look_for_go(&wanted);
    if (shows_interest(number, &wanted))
        signals_yield();
    struct host_action previous = host_action_get(number);
    bool routes = action && action_needs_routing(number, &wanted) && !in_borrowed_memory();
    /* Ruby swaps its fault handler while it compacts, just when ticks fault: ours must stay in. */
    bool may_be_kept = is_guarded_fault(number) && NEXT(sigaction) != libc_sigaction();

    struct sigaction replacement;
    if (routes && !may_be_kept) {
        host_action_set(number, wanted);
        replacement = to_libc(routed_action(number, wanted));
        action = &replacement;
    } else if (is_function(wanted.handler) && mask_for_kernel(wanted.mask) != wanted.mask) {
        replacement = *action;
        replacement.sa_mask = set_of_word(mask_for_kernel(wanted.mask));
        action = &replacement;
    }
    bool is_borrowed = number == host_signals.borrowed;
    int result = (is_borrowed ? libc_sigaction() : NEXT(sigaction))(number, action, old);
    if (result == 0 && old && old->sa_sigaction == signal_entry)
        *old = to_libc(previous);
    else if (result == 0 && old)
        *(unsigned long *)&old->sa_mask = mask_for_host(first_word(&old->sa_mask));
    if (result == 0 && routes && is_borrowed && !is_function(wanted.handler) &&
        (wanted.handler == (void *)SIG_IGN || number == SIGURG))
        signal_discard_pending(number);
    /* Afterwards, since libjsig may have kept the action to itself. */
    if (result == 0 && routes && may_be_kept)
        take_over(number);
    return result;
}

/* Only the C library knows the code that its handlers return to. */
static void learn_restorer(void)
{
    struct host_action original = {0}, made = {0};
    action_read(FIRST_WITNESS, &original);
    struct sigaction same = to_libc(original);
    libc_sigaction()(FIRST_WITNESS, &same, NULL);
    kernel_call(SYS_rt_sigaction, FIRST_WITNESS, &original, &made, sizeof made.mask);
    host_signals.restorer = made.flags & HAS_RESTORER ? made.restorer : NULL;
}

/* A perf tick that came just before an exec, once the signal was blocked, is still pending. */
static bool is_pending_for_host(int number)
{
    uint64_t pending = 0, set = signal_bit(number);
    siginfo_t info;
    kernel_call(SYS_rt_sigpending, &pending, sizeof pending);
    if (!(pending & set) ||
        kernel_call(SYS_rt_sigtimedwait, &set, &info, &(struct timespec){0}, sizeof set) < 0)
        return pending & set;
    if (tick_signal_owner(&info) == SIGNAL_OF_PERF)
        return is_pending_for_host(number);
    signal_send_again(number, &info);
    return true;
}

int signals_claim(int borrowed)
{
    if (host_signals.tick)
        return 0;
    const long none[6] = {0};
    if (!kernel_allows(SYS_rt_sigaction, none) || !kernel_allows(SYS_rt_sigprocmask, none))
        return -EPERM;
    host_signals.pid = kernel_call(SYS_getpid);
    learn_restorer();

    host_signals.borrowed = borrowed;
    bool is_used = mask_shows_interest(kernel_change_mask(SIG_BLOCK, 0));
    uint64_t handled = 0;
    for (int number = 1; number < NSIG; number++) {
        struct host_action action = {0};
        action_read(number, &action);
        is_used |= number != SPARE_SIGNAL && shows_interest(number, &action);
        handled |= is_function(action.handler) ? signal_bit(number) : 0;
    }
    if (is_pending_for_host(borrowed) || is_used)
        host_signals.borrowed = 0;
    host_signals.tick = host_signals.borrowed ?: SPARE_SIGNAL;

    int result = take_over(host_signals.tick);
    if (result < 0)
        host_signals.tick = host_signals.borrowed = 0;
    for (int number = 1; number < NSIG && result == 0; number++)
        if (handled & signal_bit(number) || is_guarded_fault(number))
            take_over(number);
    return result;
}

void signals_reclaim_spare(void)
{
    if (carries_ticks(SPARE_SIGNAL) && !in_borrowed_memory())
        take_over(SPARE_SIGNAL);
}

void signals_claim_spare_too(void)
{
    host_signals.has_spare_timers = true;
    signals_reclaim_spare();
}

void signals_guard_faults(void)
{
    host_signals.guards_faults = true;
    take_over(SIGSEGV);
    take_over(SIGBUS);
}

static void give_back_actions(void)
{
    host_signals.guards_faults = false;
    for (int number = 1; number < NSIG; number++) {
        struct host_action action;
        if (action_read(number, &action) == 0 &&
            (is_function(action.handler) || !host_signals.tick || number == SIGSEGV ||
             number == SIGBUS))
            action_install(number, action);
    }
}

void signals_stop_routing(void)
{
    host_signals.stops_routing = true;
    give_back_actions();
}

void signals_surrender(void)
{
    if (!host_signals.tick)
        return;
    ticks_step_aside(); /* which exposes masks, and discards a pending tick */
    mask_expose();
    host_signals.tick = host_signals.borrowed = 0;
    give_back_actions();
    if (current_thread && current_thread->host_signal_stack.ss_size)
        kernel_call(SYS_sigaltstack, &current_thread->host_signal_stack);
}

void signals_conceal_mask(bool is_exposed)
{
    if (!host_signals.borrowed)
        return;
    uint64_t mask = kernel_change_mask(SIG_BLOCK, 0);
    bool is_hidden = !is_exposed && mask_for_host(mask) != mask;
    if (is_hidden || (!mask_shows_interest(mask) && mask_for_kernel(mask) == mask) ||
        in_borrowed_memory())
        return;
    if (mask_shows_interest(mask))
        ticks_step_aside();
    kernel_change_mask(SIG_SETMASK, mask_for_kernel(mask));
}
