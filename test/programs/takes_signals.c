/* Blocks every signal behind the C library's back, and fails if one arrives within 30 ms of work.
 */

#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
    long long all = -1;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
    while (clock() < CLOCKS_PER_SEC * 30 / 1000)
        if (syscall(SYS_rt_sigtimedwait, &all, NULL, &(struct timespec){0}, sizeof all) > 0)
            return 1;
    return 0;
}
