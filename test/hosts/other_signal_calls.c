/* Sets actions and masks by System V's calls, by syscall(), and by switching contexts.
 * None of them goes through sigaction or sigprocmask. */
#include "common.h"
#include <sys/syscall.h>
#include <ucontext.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static volatile sig_atomic_t received;

DEFINE_HOT(hot_after_sigset)
DEFINE_HOT(hot_after_sighold)
DEFINE_HOT(hot_after_syscalls)
DEFINE_HOT(hot_in_masked_fiber)

static void count(int sig)
{
    received++;
}

static void run_fiber(void)
{
    hot_in_masked_fiber(50 * MS);
}

int main(void)
{
    static ucontext_t fiber, caller;
    MUST(getcontext(&fiber) == 0);
    fiber.uc_stack = (stack_t){.ss_sp = map_guarded(64 * KIB), .ss_size = 64 * KIB};
    fiber.uc_link = &caller;
    sigfillset(&fiber.uc_sigmask);
    makecontext(&fiber, run_fiber, 0);
    MUST(swapcontext(&caller, &fiber) == 0);

    CHECK(sigset(SIGURG, count) == SIG_DFL, "SIGURG had a handler");
    hot_after_sigset(50 * MS);
    MUST(sighold(SIGURG) == 0);
    hot_after_sighold(50 * MS);
    MUST(sigrelse(SIGURG) == 0);
    CHECK(received == 0, "%d foreign signals", received);

    uint64_t all = ~UINT64_C(0), default_action[4] = {0};
    sigset_t pending;
    MUST(syscall(SYS_rt_sigaction, SIGURG, default_action, NULL, sizeof all) == 0);
    MUST(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all) == 0);
    hot_after_syscalls(50 * MS);
    CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending), "a foreign signal is pending");
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, 8, NULL, sizeof all) < 0 && errno == EFAULT,
          "a bad pointer was not refused");
    return ok();
}
