#include "trace/tracee.h"

#include "util/proc.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

/* The end of a main thread is not reported while other threads
 * wait for us to hear of theirs, so for that one we look. */
int tracee_await_stop(pid_t pid, pid_t tid)
{
    for (int looks = 0;; looks++) {
        siginfo_t info = {0};
        int flags = WEXITED | WNOWAIT | __WALL | (tid == pid ? WNOHANG : 0);
        if (waitid(P_PID, tid, &info, flags) < 0 && errno != EINTR)
            return -1;
        if (info.si_pid)
            return info.si_code == CLD_TRAPPED ? info.si_status : -1;
        if (looks < 20)
            sched_yield();
        else if (usleep(20), !proc_task_status(pid, tid).is_live)
            return -1;
    }
}
