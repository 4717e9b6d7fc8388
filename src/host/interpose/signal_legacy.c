/* System V's and BSD's calls, which the C library builds on its own inner functions. */
#include "host/process/next.h"
#include "host/process/signals.h"

sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return __sysv_signal(number, handler);
}

static int change_one(int how, int number, sigset_t *old)
{
    sigset_t set;
    sigemptyset(&set);
    return sigaddset(&set, number) < 0 ? -1 : sigprocmask(how, &set, old);
}

int sighold(int number)
{
    return change_one(SIG_BLOCK, number, NULL);
}

int sigrelse(int number)
{
    return change_one(SIG_UNBLOCK, number, NULL);
}

int sigignore(int number)
{
    return sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

sighandler_t sigset(int number, sighandler_t handler)
{
    struct sigaction action = {.sa_handler = handler}, old;
    sigset_t old_mask;
    bool holds = handler == SIG_HOLD;
    if (sigaction(number, holds ? NULL : &action, &old) < 0 ||
        change_one(holds ? SIG_BLOCK : SIG_UNBLOCK, number, &old_mask) < 0)
        return SIG_ERR;
    return sigismember(&old_mask, number) ? SIG_HOLD : old.sa_handler;
}

/* What sigpause becomes in glibc. */
int __xpg_sigpause(int number)
{
    sigset_t mask;
    return sigprocmask(SIG_BLOCK, NULL, &mask) < 0 || sigdelset(&mask, number) < 0
               ? -1
               : sigsuspend(&mask);
}

static int change_first_32(int how, int mask)
{
    sigset_t set = set_of_word((unsigned)mask), old;
    return sigprocmask(how, &set, &old) < 0 ? -1 : (int)first_word(&old);
}

int sigblock(int mask)
{
    return change_first_32(SIG_BLOCK, mask);
}

int sigsetmask(int mask)
{
    return change_first_32(SIG_SETMASK, mask);
}
