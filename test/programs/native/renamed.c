/* A thread that takes the name of each short job that it runs, in each way that there is. */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define JOB(name)                                    \
    __attribute__((noipa)) static void name(void)    \
    {                                                \
        for (volatile int i = 0; i < 2000000; i++) { \
        }                                            \
    }
JOB(by_pthread)
JOB(by_prctl)
JOB(by_syscall)

int main(void)
{
    for (int round = 0; round < 40; round++) {
        pthread_setname_np(pthread_self(), "by_pthread");
        by_pthread();
        prctl(PR_SET_NAME, "by_prctl");
        by_prctl();
        syscall(SYS_prctl, PR_SET_NAME, "by_syscall");
        by_syscall();
    }
    return 0;
}
