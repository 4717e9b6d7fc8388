/* A library in the user's LD_PRELOAD is in wick too, and its constructor may start a thread. That
 * thread would take the signals that wick blocks in order to read them: SIGTERM would end wick with
 * no profile, and SIGCHLD would be lost. So signals are blocked while the libraries start, and such
 * a thread inherits that. */
#include "common/macros.h"

#include <signal.h>

static sigset_t original_mask;

static void block_signals(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    sigset_t set;
    sigfillset(&set);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&set, faults[i]);
    sigprocmask(SIG_BLOCK, &set, &original_mask);
}

/* The loader runs this before the constructors of all libraries, and the program's own after. */
__attribute__((used,
               section(".preinit_array"))) static void (*before_libraries)(void) = block_signals;

__attribute__((constructor(101))) static void restore_mask(void)
{
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
}
