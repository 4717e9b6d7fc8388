/* Every signal that wick handles starts here. Ticks become samples; the rest go on to the host. */
#include "context.h"
#include "host/signal/fault_guard.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"
#include "host/signal/sample.h"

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
    bool is_fault = signal != host_signals.tick && info->si_code > 0; /* cannot be ignored */
    if (!is_function(action->handler)) {
        if (!is_ignored_by_default(signal) && (action->handler == (void *)SIG_DFL || is_fault))
            take_default_action(signal, info);
        return false;
    }
    if (action->flags & SA_RESETHAND)
        host_action_set(signal, (struct host_action){(void *)SIG_DFL, action->mask, action->flags});
    return true;
}

static void run_host_handler(int signal, siginfo_t *info, ucontext_t *context, void *restorer)
{
    struct host_action action;
    if (!find_handler(signal, info, &action))
        return;

    int tick = host_signals.tick;
    uint64_t added = action.mask | (action.flags & SA_NODEFER ? 0 : signal_bit(signal));
    if (tick && !is_function(host_action_get(tick).handler) && !expects_kernel_stack(&action))
        added &= ~signal_bit(tick); /* so that time in the handler is sampled */
    /* After a call that swapped the mask, the context holds the one to go back to. */
    bool ended_wait = thread_view.in_masked_wait && context_result(context) == -EINTR;
    uint64_t mask =
        (ended_wait ? thread_view.wait_mask : *(unaligned_word *)&context->uc_sigmask) | added;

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

/* A thread that was running before sampling began meets its record here. */
static struct thread *claim_found_thread(ucontext_t *context)
{
    struct thread *thread = thread_find(kernel_call(SYS_gettid));
    if (!thread || !atomic_compare_exchange_strong(
                       &thread->state, &(enum thread_state){THREAD_FOUND}, THREAD_RUNNING))
        return NULL;
    if (context->uc_stack.ss_size == 0)
        context->uc_stack = thread_signal_stack(thread); /* sigreturn installs it */
    return current_thread = thread;
}

HANDLER_ENTRY void on_signal(int signal, siginfo_t *info, void *raw_context, void *restorer)
{
    ucontext_t *context = raw_context;
    if (UNLIKELY(signal != host_signals.tick)) {
        fault_guard_catch(signal, info, context);
        run_host_handler(signal, info, context, restorer);
        return;
    }

    enum signal_owner owner = tick_signal_owner(info);
    if (UNLIKELY(owner == SIGNAL_OF_HOST))
        host_signal_arrived(info, context);
    else if (UNLIKELY(!current_thread)) /* no sample yet: this stack may have no room for one */
        claim_found_thread(context);
    else if (owner != SIGNAL_NUDGE) {
        sample_tick(current_thread, owner == SIGNAL_OF_PERF ? TICK_PERF : TICK_TIMER, context);
        if (signal == SIGURG)
            echo_tick_to_go(current_thread, info);
    }

    if (LIKELY(!pending_any()))
        return;
    unaligned_word *mask = (unaligned_word *)&context->uc_sigmask;
    if (thread_view.in_masked_wait && thread_view.waiting) { /* see begin_masked_wait */
        *mask |= signal_bit(signal);
        nudge(0);
    } else if (!host_blocks_tick(*mask) && pending_take_any(info)) {
        if (pending_any())
            nudge(0);
        run_host_handler(signal, info, context, restorer);
    }
}

HANDLER_ENTRY void on_chained_signal(int signal, siginfo_t *info, void *context)
{
    struct host_action action;
    fault_guard_catch(signal, info, context);
    if ((signal != host_signals.tick || tick_signal_owner(info) == SIGNAL_OF_HOST) &&
        find_handler(signal, info, &action))
        ((void (*)(int, siginfo_t *, void *))action.handler)(signal, info, context);
}
