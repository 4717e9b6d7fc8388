/* Linked into a copy of wick in place of ptrace, to kill or stop wick at a chosen step.
 *
 * $HOME/step holds an action and the number of a request, such as "kill 12". The file $HOME/reached
 * is made at that request. A helper may outlive its worker, so each run needs a $HOME of its own.
 * The actions are:
 *   kill, stop   signal the worker, and give that time to take effect
 *   crash        kills the helper itself
 *   wait         holds the request, whoever makes it, for as long as $HOME/reached is there
 *   yama         refuses every request of a helper, as Yama does to all but an ancestor */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <unistd.h>

long __real_ptrace(int request, pid_t tid, void *address, void *data);
long __wrap_ptrace(int request, pid_t tid, void *address, void *data);

static int open_at_home(const char *name, int flags)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("HOME"), name);
    return open(path, flags | O_CLOEXEC, 0600);
}

/* Requests that only read change nothing, and a run of writes to memory counts as one step. */
static bool is_step(int request)
{
    static __thread int last_request;
    bool is_new = request != PTRACE_POKEDATA || last_request != request;
    last_request = request;
    return is_new && request != PTRACE_GETREGS && request != PTRACE_GETREGSET &&
           request != PTRACE_GETSIGINFO && request != PTRACE_PEEKSIGINFO;
}

/* The worker made the helper's socket. Once it is dead, the helper's parent is a stranger. */
static void signal_worker(int number)
{
    struct ucred worker = {0};
    getsockopt(STDIN_FILENO, SOL_SOCKET, SO_PEERCRED, &worker, &(socklen_t){sizeof worker});
    if (worker.pid && worker.pid == getppid())
        kill(worker.pid, number);
}

long __wrap_ptrace(int request, pid_t tid, void *address, void *data)
{
    static atomic_int steps;
    char order[32] = "";
    int fd = open_at_home("step", O_RDONLY);
    if (read(fd, order, sizeof order - 1) < 0 || !strchr(order, ' '))
        abort();
    close(fd);
    bool is_helper = strcmp(program_invocation_name, "ptrace-helper") == 0;
    if (order[0] == 'y' && is_helper) {
        errno = EPERM;
        return -1;
    }
    bool waits = order[0] == 'w';
    if ((is_helper || waits) && is_step(request) &&
        ++steps == strtol(strchr(order, ' '), NULL, 10)) {
        close(open_at_home("reached", O_WRONLY | O_CREAT));
        while (waits && close(open_at_home("reached", O_RDONLY)) == 0)
            usleep(1000);
        if (order[0] == 'c')
            raise(SIGKILL);
        if (!waits)
            signal_worker(order[0] == 's' ? SIGSTOP : SIGKILL);
        usleep(5000);
    }
    return __real_ptrace(request, tid, address, data);
}
