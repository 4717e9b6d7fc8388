#include "symbolize/guard.h"

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

struct guard {
    sigjmp_buf escape;
    volatile bool faulted;
};

static _Thread_local struct guard *volatile innermost;
static struct sigaction previous_bus, previous_segv;
static uintptr_t page_size;

static bool replace_with_zeros(void *address)
{
    void *page = (void *)((uintptr_t)address & -page_size);
    return mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS,
                -1, 0) == page;
}

static void on_fault(int signo, siginfo_t *info, void *context)
{
    bool was_sent = info->si_code <= 0;
    if (!innermost || was_sent) { /* not ours: a fault recurs under the earlier handler */
        sigaction(signo, signo == SIGBUS ? &previous_bus : &previous_segv, NULL);
        if (was_sent)
            raise(signo);
        return;
    }
    innermost->faulted = true;
    if (signo != SIGBUS || info->si_code != BUS_ADRERR || !replace_with_zeros(info->si_addr))
        siglongjmp(innermost->escape, 1);
}

static void install_handlers(void)
{
    page_size = sysconf(_SC_PAGESIZE);
    /* With SA_NODEFER there is no mask to restore, which would cost each run a system call. */
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER};
    sigaction(SIGBUS, &action, &previous_bus);
    sigaction(SIGSEGV, &action, &previous_segv);
}

bool guard_run(void (*work)(void *), void *argument)
{
    if (!page_size)
        install_handlers();
    struct guard guard;
    struct guard *outer = innermost;
    guard.faulted = false;
    if (sigsetjmp(guard.escape, 0) == 0) {
        innermost = &guard;
        work(argument);
    }
    innermost = outer;
    return !guard.faulted;
}
