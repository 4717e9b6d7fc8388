/* Catches its guest's system calls, as emulators do. Any call of a profiler's, even sigreturn,
 * would pass for the guest's. */
#include "seccomp.h"

enum { SET_SYSCALL_USER_DISPATCH = 59 };

static volatile char is_in_guest;
static volatile int caught;

DEFINE_HOT(hot_before_guest)

static void on_guest_call(int sig, siginfo_t *info, void *context)
{
    is_in_guest = 0;
    caught++;
}

int main(void)
{
    hot_before_guest(50 * MS);
    on_signal(SIGSYS, on_guest_call, SA_ONSTACK);
    if (prctl(SET_SYSCALL_USER_DISPATCH, 1, 0, 0, &is_in_guest) < 0)
        SKIP("no syscall user dispatch: %s", strerror(errno));
    for (int i = 0; i < 10; i++) {
        is_in_guest = 1;
        spin(10000000);
        unseen_call(SYS_getpid, 0, 0, 0, 0);
    }
    CHECK(caught == 10, "caught %d calls", caught);
    return ok();
}
