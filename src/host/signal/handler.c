/* Every signal that wick handles starts here. Ticks become samples; the rest go on to the host. */
#include "context.h"
#include "host/signal/channel.h"
#include "host/signal/fault_guard.h"
#include "host/signal/host_signal.h"
#include "host/signal/sample.h"
#include "host/signal/sleep.h"
#include "host/signal/slowdown.h"
#include "host/signal/transfer.h"

#include <errno.h>

static bool stack_holds(const stack_t *stack, uint64_t address)
{
    return address - (uintptr_t)stack->ss_sp - 1 < stack->ss_size;
}

/* Where the kernel would have put the frame, were it not for our signal stack and SA_ONSTACK.
 * Returns its top, or 0 if it is in the right place. */
static uint64_t proper_frame_top(const struct host_action *action, const ucontext_t *context,
                                 size_t frame_size)
{
    const stack_t *installed = &context->uc_stack;
    uint64_t sp = context_sp(context);
    if (!stack_holds(installed, (uintptr_t)context) || stack_holds(installed, sp))
        return 0;
    if (!(action->flags & SA_ONSTACK))
        return sp - RED_ZONE_BYTES;

    struct thread *thread = current_thread;
    if (!thread || installed->ss_sp != thread_signal_stack(thread).ss_sp ||
        expects_kernel_stack(action))
        return 0;
    const stack_t *wanted = &thread->host_signal_stack;
    if (!wanted->ss_size || stack_holds(wanted, sp))
        return sp - RED_ZONE_BYTES;
    return frame_size + 64 < wanted->ss_size ? (uintptr_t)wanted->ss_sp + wanted->ss_size : 0;
}

/* Takes the default action, once this handler returns. */
static void take_default_action(int signal, const siginfo_t *info)
{
    kernel_call(SYS_rt_sigaction, signal, (const uint64_t[4]){0}, 0, sizeof(uint64_t));
    kernel_call(SYS_rt_tgsigqueueinfo, kernel_call(SYS_getpid), kernel_call(SYS_gettid), signal,
                info);
}

/* Returns false if there is no handler to call. */
static bool find_handler(int signal, const siginfo_t *info, struct host_action *action)
{
    *action = host_action_get(signal);
    if (!is_function(action->handler)) {
        bool is_fault = is_guarded_fault(signal) && info->si_code > 0; /* cannot be ignored */
        if (signal != SIGURG && (action->handler == (void *)SIG_DFL || is_fault))
            take_default_action(signal, info);
        return false;
    }
    if (action->flags & SA_RESETHAND) {
        struct host_action reset = *action;
        reset.handler = (void *)SIG_DFL;
        host_action_set(signal, reset);
    }
    return true;
}

/* What the host had blocked when the signal came. */
static uint64_t interrupted_mask(const ucontext_t *context)
{
    /* After a call that swapped the mask, the context holds the one to go back to. */
    return thread_masks.in_masked_wait && context_result(context) == -EINTR
               ? thread_masks.wait_mask
               : mask_for_host(*(const unaligned_word *)&context->uc_sigmask);
}

static void run_handler(int signal, siginfo_t *info, ucontext_t *context, void *restorer,
                        struct host_action action)
{
    uint64_t mask = interrupted_mask(context) | action.mask |
                    (action.flags & SA_NODEFER ? 0 : signal_bit(signal));
    unaligned_word *saved = (unaligned_word *)&context->uc_sigmask;
    if (host_signals.tick == SPARE_SIGNAL && host_signals.borrowed)
        *saved = mask_renewed(*saved);
    if (!expects_kernel_stack(&action))
        mask = mask_for_kernel(mask);

    char *frame = signal_frame_start(context, info);
    char *frame_end = (char *)context->uc_stack.ss_sp + context->uc_stack.ss_size;
    uint64_t top = proper_frame_top(&action, context, frame_end - frame);
    if (top) {
        /* The saved vector registers must stay aligned. */
        intptr_t distance = (intptr_t)(top - (uintptr_t)frame_end) & ~(intptr_t)63;
        copy_bytes(frame + distance, frame, frame_end - frame);
        frame += distance;
        info = (siginfo_t *)((char *)info + distance);
        context = (ucontext_t *)((char *)context + distance);
        signal_frame_moved(context, distance);
    }
    enter_host_handler(signal, info, context, action.handler, frame, mask, restorer);
}

static void claim_found_thread(ucontext_t *context)
{
    struct thread *thread = thread_claim_found();
    if (thread && context->uc_stack.ss_size == 0)
        context->uc_stack = thread_signal_stack(thread); /* sigreturn installs it */
}

static void resume_sleep(int signal, siginfo_t *info, ucontext_t *context, void *restorer)
{
    if (!sleep_resume(context) || host_signals.stops_routing)
        return;
    ticks_hold();
    run_handler(signal, info, context, restorer,
                (struct host_action){.handler = (void *)sleep_finish});
}

static void resume_call(int signal, siginfo_t *info, ucontext_t *context, void *restorer)
{
    if (transfer_was_cut_short(context) && !host_signals.stops_routing)
        run_handler(signal, info, context, restorer,
                    (struct host_action){.handler = (void *)transfer_finish});
    resume_sleep(signal, info, context, restorer);
}

static bool has_other_threads(void)
{
    struct thread *thread;
    EACH_THREAD (thread)
        if (thread != current_thread && thread->state != THREAD_FREE)
            return true;
    return false;
}

static bool is_from_host(const siginfo_t *info)
{
    return info->si_code <= SI_USER && (uint32_t)info->si_pid == host_signals.pid;
}

/* The signal then wakes no more sleeps. But a mask that was saved earlier may still hide it, and
 * under that mask the kernel discards what should stay pending. So this is not for a host that
 * sends the signal to itself. */
static void leave_to_kernel(int signal, struct host_action action)
{
    host_signals.kernel_discards = true;
    action_install(signal, action);
}

/* The borrowed signal has come from someone else. */
static void on_borrowed_signal(int signal, siginfo_t *info, ucontext_t *context, void *restorer)
{
    struct host_action action;
    bool is_blocked = interrupted_mask(context) & signal_bit(signal);
    ticks_step_aside_blocked();
    unaligned_word *saved = (unaligned_word *)&context->uc_sigmask;
    *saved = mask_renewed(*saved);
    if (is_blocked && *saved & signal_bit(signal))
        signal_send_again(signal, info);
    else if (find_handler(signal, info, &action))
        run_handler(signal, info, context, restorer, action);
    else if (context_result(context) == -EINTR && !is_from_host(info) && !has_other_threads())
        leave_to_kernel(signal, action);
    resume_call(signal, info, context, restorer);
}

/* For the C library's handler of the spare signal, and one that is called as a function. */
static void call_handler(int signal, siginfo_t *info, void *context)
{
    struct host_action action;
    if (find_handler(signal, info, &action))
        ((void (*)(int, siginfo_t *, void *))action.handler)(signal, info, context);
}

/* The process-wide timer's signal goes to any other thread if the running one blocks it, as each
 * does while it starts or ends. */
static bool ticks_wake_sleepers(void)
{
    return channel.ticks_end_calls || (host_signals.tick == SIGPROF && thread_slots[1]);
}

/* A tick is delivered before the borrowed signal that woke the thread, and its return would lose
 * the sleep's deadline. So that signal is answered from the tick's frame. If the mask only hid it,
 * another thread may have taken it by now. */
static void mend_sleep_after_tick(int signal, siginfo_t *info, ucontext_t *context, void *restorer)
{
    int borrowed = host_signals.borrowed;
    uint64_t mask = *(const unaligned_word *)&context->uc_sigmask;
    bool may_be_woken = borrowed && !(mask & signal_bit(borrowed)) && sleep_has_deadline(context);
    sleep_state.has_lost_deadline = false; /* until this handler returns */
    if (may_be_woken && signal_take_pending(borrowed, info)) {
        if (tick_signal_owner(info) == SIGNAL_OF_HOST)
            on_borrowed_signal(borrowed, info, context, restorer);
        else
            signal_send_again(borrowed, info);
    } else if ((may_be_woken && mask_renewed(mask) != mask) ||
               (ticks_wake_sleepers() && sleep_is_ended_by_tick(context))) {
        resume_sleep(signal, info, context, restorer);
    }
    sleep_state.has_lost_deadline = true;
}

static enum signal_owner owner_of(int signal, const siginfo_t *info)
{
    bool may_be_ours = carries_ticks(signal) || signal == host_signals.borrowed;
    return may_be_ours ? tick_signal_owner(info) : SIGNAL_OF_HOST;
}

HANDLER_ENTRY void on_signal(int signal, siginfo_t *info, void *raw_context, void *restorer)
{
    ucontext_t *context = raw_context;
    enum signal_owner owner = owner_of(signal, info);
    struct host_action action;
    if (LIKELY(owner == SIGNAL_OF_TIMER || owner == SIGNAL_OF_PERF)) {
        sleep_state.has_lost_deadline = sleep_state.is_resuming;
        struct tick tick = owner == SIGNAL_OF_PERF ? (struct tick){true, PERF_TICK_FD - info->si_fd}
                                                   : (struct tick){0};
        bool is_of_spin = UNLIKELY(slowdown_page) && slowdown_caused(tick);
        if (UNLIKELY(!current_thread)) /* no sample yet: this stack may have no room for one */
            claim_found_thread(context);
        else if (LIKELY(carries_ticks(signal)) && !is_of_spin)
            sample_tick(current_thread, tick, context);
        if (UNLIKELY(slowdown_page) && !is_of_spin && current_thread &&
            context_result(context) != -EINTR)
            slowdown_spin(&current_thread->meter, tick);
        if (UNLIKELY(context_result(context) == -EINTR)) {
            thread_masks.tick_met_eintr = true;
            mend_sleep_after_tick(signal, info, context, restorer);
        }
    } else if (owner == SIGNAL_TO_STOP) {
        ticks_stop();
        resume_call(signal, info, context, restorer);
    } else if (signal == host_signals.borrowed) {
        on_borrowed_signal(signal, info, context, restorer);
    } else if (signal == SPARE_SIGNAL) {
        call_handler(signal, info, context);
    } else {
        fault_guard_catch(signal, info, context);
        if (find_handler(signal, info, &action))
            run_handler(signal, info, context, restorer, action);
    }
}

HANDLER_ENTRY void on_chained_signal(int signal, siginfo_t *info, void *context)
{
    fault_guard_catch(signal, info, context);
    if (owner_of(signal, info) == SIGNAL_OF_HOST)
        call_handler(signal, info, context);
}
