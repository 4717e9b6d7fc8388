/* Runs handlers on the stacks that it chose, and leaves a dead alternate stack installed.
 * A profiler's alternate stack catches handlers that need more room than it has; and a profiler
 * that borrows the program's writes into memory that has long been reused. */
#include "common.h"

enum { ALT_SIZE = 32 * KIB };

static char *alt_stack;

DEFINE_HOT(hot_in_masked_handler)
DEFINE_HOT(hot_on_own_altstack)
DEFINE_HOT(hot_over_dead_altstack)

static void needs_room(int sig, siginfo_t *info, void *context)
{
    char room[MIB];
    memset(room, 1, sizeof room);
    __asm__ volatile("" : : "r"(room) : "memory");
    hot_in_masked_handler(100 * MS);
}

static void on_alt_stack(int sig, siginfo_t *info, void *context)
{
    stack_t alt;
    CHECK_IN_HANDLER((uintptr_t)&alt - (uintptr_t)alt_stack < ALT_SIZE, "on the wrong stack");
    CHECK_IN_HANDLER(sigaltstack(NULL, &alt) == 0 && alt.ss_flags == SS_ONSTACK, "not in use");
    CHECK_IN_HANDLER(sigaltstack(&alt, NULL) < 0 && errno == EPERM, "replaced while in use");
    if (sig == SIGUSR1)
        raise(SIGUSR2);
    hot_on_own_altstack(50 * MS);
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = needs_room, .sa_flags = SA_SIGINFO | SA_ONSTACK},
                     old;
    sigfillset(&action.sa_mask);
    MUST(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR1, NULL, &old) == 0);
    CHECK(old.sa_sigaction == needs_room && sigismember(&old.sa_mask, SIGURG), "action changed");
    raise(SIGUSR1);

    stack_t alt = {.ss_sp = alt_stack = map_guarded(ALT_SIZE), .ss_size = ALT_SIZE};
    MUST(sigaltstack(&alt, NULL) == 0);
    on_signal(SIGUSR1, on_alt_stack, SA_ONSTACK);
    on_signal(SIGUSR2, on_alt_stack, SA_ONSTACK);
    volatile double kept = 1.5;
    raise(SIGUSR1);
    CHECK(kept * 2 == 3, "registers changed");

    MUST(munmap(alt_stack, ALT_SIZE) == 0);
    hot_over_dead_altstack(100 * MS);
    return ok();
}
