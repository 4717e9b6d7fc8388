/* Calls by which the host leaves a stack, or makes part of one unreadable. */
#include "host/interpose/signal_masks.h"
#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/signal/host_signal.h"

/* What longjmp becomes under _FORTIFY_SOURCE. It allows a jump to a lower address only from the
 * alternate stack that the kernel knows, and the kernel knows ours. */
void __longjmp_chk(sigjmp_buf target, int value)
{
    const struct thread *thread = current_thread;
    uintptr_t sp = (uintptr_t)__builtin_frame_address(0);
    if (thread &&
        sp - (uintptr_t)thread->host_signal_stack.ss_sp < thread->host_signal_stack.ss_size)
        siglongjmp(target, value);
    NEXT(__longjmp_chk)(target, value);
    __builtin_unreachable();
}

/* A fiber that blocks every signal goes on getting ticks. Its context may also have been saved
 * while the borrowed signal was hidden. */
static void let_ticks_through(const ucontext_t *context)
{
    if (!host_signals.borrowed)
        return;
    unsigned long *mask = (unsigned long *)&context->uc_sigmask;
    uint64_t wanted = mask_change_begin(&(int){SIG_SETMASK}, mask_for_host(*mask));
    if (wanted != *mask)
        *mask = wanted;
}

int setcontext(const ucontext_t *context)
{
    let_ticks_through(context);
    return NEXT(setcontext)(context);
}

int swapcontext(ucontext_t *restrict old, const ucontext_t *restrict context)
{
    let_ticks_through(context);
    return NEXT(swapcontext)(old, context);
}

/* A guard page inside the thread's own stack, as above a fiber's that was carved out of it, ends
 * the part that the unwinder may read with plain loads. */
int mprotect(void *address, size_t size, int protection)
{
    struct thread *thread = current_thread;
    uint64_t start = (uintptr_t)address;
    if (thread && !(protection & PROT_READ) && start < thread->stack_top &&
        start + size > thread->stack_low)
        thread->stack_low = MIN(start + size, thread->stack_top);
    return NEXT(mprotect)(address, size, protection);
}
