/* A renamed thread's next sample must have the new name, and asking the kernel at each would cost a
 * system call. prctl is in system_call.c. */
#include "host/process/next.h"
#include "host/signal/thread.h"

#include <pthread.h>

int pthread_setname_np(pthread_t thread, const char *name)
{
    int result = NEXT(pthread_setname_np)(thread, name);
    thread_renamings++;
    return result;
}
