#include "host/signal/fault_guard.h"

#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"

static _Atomic long exiting_tid;

bool fault_guard_run(struct thread *thread, const void *context, void (*function)(void *),
                     void *argument)
{
    /* If the tick's frame is on a stack of the host's, which we have left, a fault would overwrite
     * it. sigreturn puts that stack back, and the mask too. */
    const stack_t *installed = &((const ucontext_t *)context)->uc_stack;
    if (!host_signals.guards_faults ||
        (installed->ss_sp != thread_signal_stack(thread).ss_sp &&
         kernel_call(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}) < 0))
        return false;
    kernel_change_mask(SIG_UNBLOCK, signal_bit(SIGSEGV) | signal_bit(SIGBUS));

    void *jump[5], **outer = thread->fault_jump;
    if (__builtin_setjmp(jump)) {
        thread->fault_jump = outer;
        /* The fault's handler ran with everything blocked. */
        if (outer)
            kernel_change_mask(SIG_UNBLOCK, signal_bit(SIGSEGV) | signal_bit(SIGBUS));
        return false;
    }
    thread->fault_jump = jump;
    atomic_signal_fence(memory_order_seq_cst);
    function(argument);
    atomic_signal_fence(memory_order_seq_cst);
    thread->fault_jump = outer;
    return true;
}

void fault_guard_delay_others(void)
{
    exiting_tid = kernel_call(SYS_gettid);
}

void fault_guard_catch(int signal, const siginfo_t *info, const void *context)
{
    if ((signal != SIGSEGV && signal != SIGBUS) || info->si_code <= 0)
        return;
    struct thread *thread = current_thread;
    if (thread && thread->fault_jump)
        __builtin_longjmp(thread->fault_jump, 1);
    /* Not for ever: it may hold a lock that the exit needs. */
    if (exiting_tid && exiting_tid != kernel_call(SYS_gettid))
        kernel_call(SYS_nanosleep, &(struct timespec){.tv_sec = 10});
}
