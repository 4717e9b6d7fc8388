/* Overflows its stack over and over, and recovers on its own alternate stack.
 * A tick that does not fit on the nearly full stack becomes a SIGSEGV with the
 * wrong address; a profiler may also displace the handler or the alternate stack. */
#include "common.h"
#include <setjmp.h>

enum { ALT_SIZE = 64 * KIB };

static sigjmp_buf recovery;
static char *alt_stack, *stack_low;

DEFINE_HOT_LEAF(hot_descending)

static void on_fault(int sig, siginfo_t *info, void *context)
{
    char here;
    CHECK_IN_HANDLER((uintptr_t)&here - (uintptr_t)alt_stack < ALT_SIZE,
                     "handler is not on its alternate stack");
    CHECK_IN_HANDLER(info->si_code != SI_KERNEL, "SIGSEGV from a signal frame that did not fit");
    CHECK_IN_HANDLER((uintptr_t)stack_low - (uintptr_t)info->si_addr <= 4 * KIB,
                     "fault outside the guard page");
    siglongjmp(recovery, 1);
}

NOINLINE static void descend(long levels)
{
    volatile char frame[256];
    frame[0] = 0;
    hot_descending(4000);
    if (levels > 0)
        descend(levels - 1);
    frame[0]++;
}

NOINLINE static void overflow_once(void)
{
    if (sigsetjmp(recovery, 1) == 0) {
        descend(LONG_MAX);
        FAIL("no overflow");
    }
}

static void *worker(void *arg)
{
    size_t size;
    stack_low = own_stack(&size);
    alt_stack = map_guarded(ALT_SIZE);
    stack_t alt = {.ss_sp = alt_stack, .ss_size = ALT_SIZE};
    MUST(sigaltstack(&alt, NULL) == 0);
    FOR_CPU_TIME (500 * MS)
        overflow_once();
    MUST(sigaltstack(NULL, &alt) == 0);
    CHECK(alt.ss_sp == alt_stack && alt.ss_size == ALT_SIZE, "alternate stack replaced");
    return NULL;
}

int main(void)
{
    on_signal(SIGSEGV, on_fault, SA_ONSTACK);
    join(start_sized_thread(worker, NULL, 64 * KIB));
    return ok();
}
