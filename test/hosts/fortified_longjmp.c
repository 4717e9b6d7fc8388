/* Jumps out of a fault handler on an alternate stack that lies above its thread's own. Built with
 * _FORTIFY_SOURCE, longjmp aborts unless it believes that it is leaving an alternate stack. */
#include "common.h"
#include <setjmp.h>

static sigjmp_buf recovery;

DEFINE_HOT(hot_after_recovery)

static void on_fault(int sig, siginfo_t *info, void *context)
{
    siglongjmp(recovery, 1);
}

static void *worker(void *alt_stack)
{
    MUST(sigaltstack(&(stack_t){.ss_sp = alt_stack, .ss_size = 64 * KIB}, NULL) == 0);
    if (sigsetjmp(recovery, 1) == 0)
        raise(SIGSEGV);
    hot_after_recovery(60 * MS);
    return NULL;
}

int main(void)
{
    char alt_stack[64 * KIB];
    on_signal(SIGSEGV, on_fault, SA_ONSTACK);
    join(start_thread(worker, alt_stack));
    return ok();
}
