/* Says whether the process had a timer before it could have made one. The kernel numbers a
 * process's timers from 0, and an exec deletes them. */

#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
    struct itimerspec setting;
    puts(syscall(SYS_timer_gettime, 0, &setting) == 0 ? "armed" : "unarmed");
    return 0;
}
