#include "symbolize/guard.h"

#include "common/macros.h"
#include "wire/host_calls.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { HANDLER_STACK_BYTES = 64 << 10 };

struct guard {
    sigjmp_buf escape;
    volatile bool faulted, was_running; /* at the watchdog's last visit */
};

int64_t guard_patience_ns = 120 * NS_PER_S;

static const int guarded_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGXCPU};
static struct sigaction previous[NSIG];
static _Thread_local struct guard *volatile innermost;
static uintptr_t page_size;

static bool replace_with_zeros(void *address)
{
    void *page = (void *)((uintptr_t)address & -page_size);
    return mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS,
                -1, 0) == page;
}

static void on_signal(int signo, siginfo_t *info, void *context)
{
    if (info->si_code == SI_TIMER) {
        if (!innermost || !innermost->was_running) {
            if (innermost)
                innermost->was_running = true;
            return;
        }
    } else {
        bool was_sent = info->si_code <= 0 || signo == SIGXCPU;
        bool is_own_abort = signo == SIGABRT && info->si_pid == getpid();
        if (!innermost || (was_sent && !is_own_abort)) {
            sigaction(signo, &previous[signo], NULL); /* under which a fault recurs */
            if (was_sent)
                raise(signo);
            return;
        }
    }
    innermost->faulted = true;
    if (signo != SIGBUS || info->si_code != BUS_ADRERR || !replace_with_zeros(info->si_addr))
        siglongjmp(innermost->escape, 1);
}

static void install_handlers(void)
{
    page_size = sysconf(_SC_PAGESIZE);
    /* With SA_NODEFER there is no mask to restore, which would cost each run a system call. */
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(guarded_signals); i++)
        sigaction(guarded_signals[i], &action, &previous[guarded_signals[i]]);
}

/* A stack for when recursion has used up the thread's own, and a watchdog on its CPU time. */
static void prepare_thread(void)
{
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE) {
        void *room = mmap(NULL, HANDLER_STACK_BYTES, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (room != MAP_FAILED)
            sigaltstack(&(stack_t){room, 0, HANDLER_STACK_BYTES}, NULL);
    }
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGXCPU};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    struct timespec period = {guard_patience_ns / NS_PER_S, guard_patience_ns % NS_PER_S};
    timer_t timer;
    if ((!seccomp_is_active() || call_is_survivable((struct host_call){SYS_timer_create, 0})) &&
        timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
}

bool guard_run(void (*work)(void *), void *argument)
{
    static _Thread_local bool is_prepared;
    if (!page_size)
        install_handlers();
    if (!is_prepared)
        prepare_thread();
    is_prepared = true;
    struct guard guard;
    struct guard *outer = innermost;
    guard.faulted = guard.was_running = false;
    if (sigsetjmp(guard.escape, 0) == 0) {
        innermost = &guard;
        work(argument);
    }
    innermost = outer;
    return !guard.faulted;
}
