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

/* Remembers good contexts, since a check at every switch would double what a switch costs. */
static bool can_read_context(const ucontext_t *context)
{
    static _Atomic(const ucontext_t *) checked[251];
    _Atomic(const ucontext_t *) *slot = &checked[(uintptr_t)context % COUNT_OF(checked)];
    if (context && *slot == context)
        return true;
    if (!can_read_set(&context->uc_sigmask))
        return false;
    *slot = context;
    return true;
}

/* A fiber that blocks every signal goes on getting ticks. Its context may also have been saved
 * while the borrowed signal was hidden. */
static void let_ticks_through(const ucontext_t *context)
{
    if (!host_signals.borrowed || !can_read_context(context))
        return;
    uint64_t mask = first_word(&context->uc_sigmask);
    uint64_t wanted = mask_change_begin(&(int){SIG_SETMASK}, mask_for_host(mask));
    if (wanted != mask)
        caller_write((void *)&context->uc_sigmask, &wanted, sizeof wanted);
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
static void avoid_range(const void *address, size_t size)
{
    struct thread *thread = current_thread;
    uint64_t start = (uintptr_t)address;
    if (thread && start < thread->stack_top && start + size > thread->stack_low)
        thread->stack_low = MIN(start + size, thread->stack_top);
}

int mprotect(void *address, size_t size, int protection)
{
    if (!(protection & PROT_READ))
        avoid_range(address, size);
    return NEXT(mprotect)(address, size, protection);
}

/* A signal handler starts with no access to any key but 0. */
int pkey_mprotect(void *address, size_t size, int protection, int key)
{
    if (!(protection & PROT_READ) || key > 0)
        avoid_range(address, size);
    return NEXT(pkey_mprotect)(address, size, protection, key);
}
