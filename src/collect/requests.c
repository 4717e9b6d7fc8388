#include "collect/requests.h"

#include "collect/actions.h"
#include "collect/sources/ring/host_threads.h"
#include "common/macros.h"
#include "ptrace/tracee.h"
#include "util/proc.h"
#include "util/root_folder.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STOPPING_NS (2 * NS_PER_S) /* a busy machine can keep a tracee from a CPU for long */

static bool has_our_rights(pid_t pid)
{
    static const char *const fields[] = {"Uid", "Gid", "Groups", "CapEff"};
    char theirs[1024], ours[1024];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (proc_status_field(getpid(), fields[i], ours, sizeof ours) &&
            !(proc_status_field(pid, fields[i], theirs, sizeof theirs) &&
              strcmp(theirs, ours) == 0))
            return false;
    return true;
}

static bool is_hosts_own_path(const struct host *host, const char *path)
{
    char own[PATH_MAX];
    size_t size = strlen(path) + 1;
    return size <= sizeof own &&
           proc_read_memory(host->peer.pid, host->hello.request_path_address, own, size) == size &&
           memcmp(own, path, size) == 0;
}

const char *request_refusal(const struct host *host, const struct write_record *request)
{
    if (!request->path[0])
        return NULL;
    if (host->peer.uid != geteuid() || (geteuid() == 0 && !has_our_rights(host->peer.pid)))
        return "this process runs as another user, or with other rights, than the recording does";
    int root_fd = proc_open(host->peer.pid, "root", O_PATH);
    bool has_other_root = root_fd >= 0 && !root_is_ours(root_fd);
    if (root_fd >= 0)
        close(root_fd);
    if (has_other_root)
        return "this process has another root folder or other mounts than the recording has";
    if (geteuid() == 0 && !is_hosts_own_path(host, request->path))
        return "the recording runs as root, and cannot tell that this process named the file";
    return NULL;
}

static struct host *find_tracee(const struct host *tracer)
{
    pid_t tid = (pid_t)tracer->trace.tid;
    bool shares_our_pids = (pid_t)tracer->hello.pid == tracer->peer.pid;
    pid_t own_pid = shares_our_pids ? (pid_t)proc_status_number(tid, "Tgid", 0, tid) : tid;
    vector_each (entry, &tracer->hosts->list) {
        struct host *host = *entry;
        if (host->owner && (pid_t)host->hello.pid == own_pid &&
            host->peer.uid == tracer->peer.uid &&
            ((pid_t)host->hello.pid == host->peer.pid) == shares_our_pids)
            return host;
    }
    return NULL;
}

static void stop_ticks(struct host *host, int signal_number)
{
    host->reader.ring.control->refuses_perf++;
    host_withdraw_perf(host);
    REPORT(host->hosts->sources, ON_TICKS_STOPPED, host->owner);
    sigqueue(host->peer.pid, signal_number, (union sigval){.sival_ptr = (void *)STOP_TICKS_VALUE});
}

/* A last tick, or the signal to stop, can still be on its way to a process that has left. */
static bool has_waiting_tick(pid_t pid)
{
    return thread_signals(pid).queued & TICK_SIGNALS;
}

void request_serve_trace(struct host *host, int64_t now_ns)
{
    struct host *tracee = find_tracee(host);
    pid_t pid = (pid_t)proc_status_number((pid_t)host->trace.tid, "Tgid", 0, 0);
    struct sources *sources = host->hosts->sources;
    const struct process *process = tracee ? tracee->owner : tree_find(sources->tree, pid);
    if (process)
        REPORT(sources, ON_DEBUGGER, process);
    actions_run(sources); /* wick's own tracer must have let go before the answer */
    if (tracee) {
        int signal_number = (int)tracee->reader.ring.control->tick_signal;
        bool has_left = tracee->owner->state != PROCESS_HOST || tracee->owner->left_at_ns;
        if (!has_left &&
            (signal_number == SIGURG || signal_number == SIGPROF || signal_number == SPARE_SIGNAL))
            stop_ticks(tracee, signal_number);
        /* A tracee without a tick signal has yet to start its ticks, unless it has left. */
        if ((signal_number || !has_left || has_waiting_tick(tracee->peer.pid)) &&
            now_ns - host->trace.since_ns < STOPPING_NS && !proc_is_stopped(tracee->peer.pid))
            return;
    }
    _Atomic uint32_t *answered = &host->reader.ring.control->answered;
    *answered = host->trace.number;
    host->trace.tid = 0;
    syscall(SYS_futex, answered, FUTEX_WAKE, INT_MAX);
}
