#include "symbolize/client/child_process.h"

#include "symbolize/server.h"
#include "symbolize/symbolizer.h"
#include "util/clock.h"
#include "util/helper_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_PATIENCE_NS (120 * NS_PER_S)

enum {
    PATIENCE_NS_PER_BYTE = 100,
    /* Time is counted in checks, so that a suspended or frozen worker blames nobody. */
    CHECK_MS = 100,
    MAX_IDLE_CHECKS = 200,
    MAX_CHECKS = 6000,
    EXIT_WAIT_MS = 2000,
    RECEIVE_BYTES = 256 << 10,
};

int64_t symbolizer_patience_ns = 5 * NS_PER_S;

/* Starting before main makes this work in every program that links this file, tests included. */
__attribute__((constructor)) static void serve_if_symbolizer(int argc, char **argv)
{
    if (argc == 1 && strcmp(argv[0], SYMBOLIZER_PROGRAM) == 0)
        server_main();
}

/* Returns its descriptor, or -1. The seal keeps the symbolizer from making our reads fault. */
static int share_activity(struct child_process *child)
{
    struct rlimit file_size; /* a size beyond this limit raises a signal */
    if (getrlimit(RLIMIT_FSIZE, &file_size) < 0 || file_size.rlim_cur < sizeof *child->activity)
        return -1;
    int fd = memfd_create("wick-activity", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -1;
    void *page = ftruncate(fd, sizeof *child->activity) == 0 &&
                         fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0
                     ? mmap(NULL, sizeof *child->activity, PROT_READ, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
    if (page == MAP_FAILED) {
        close(fd);
        return -1;
    }
    child->activity = page;
    return fd;
}

static void release(struct child_process *child)
{
    if (child->activity)
        munmap((void *)child->activity, sizeof *child->activity);
    close(child->socket_fd);
    *child = (struct child_process){.fate = child->fate};
}

bool child_process_start(struct child_process *child, const struct rights *rights)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    *child = (struct child_process){.socket_fd = ends[0]};
    protocol_send(child->socket_fd, rights, sizeof *rights, NULL);
    int activity_fd = share_activity(child);
    int error = helper_spawn(
        &child->pid,
        (struct helper_command){
            (char *[]){SYMBOLIZER_PROGRAM, NULL},
            .fds = {[SYMBOLIZER_SOCKET_FD] = ends[1],
                    [SYMBOLIZER_ACTIVITY_FD] = activity_fd >= 0 ? activity_fd : ends[1]}});
    close(ends[1]);
    if (activity_fd >= 0)
        close(activity_fd);
    if (error)
        release(child);
    errno = error;
    return !error;
}

uint32_t child_process_end(struct child_process *child)
{
    int status = 0;
    /* As a container's PID 1, wick reaps any child, and the pid could then be another's. */
    if (waitpid(child->pid, &status, WNOHANG) == 0) {
        kill(child->pid, SIGKILL);
        /* One that is blocked on a dead file server does not die, and is left behind. */
        if (poll(&(struct pollfd){child->socket_fd, 0, 0}, 1, EXIT_WAIT_MS) != 0)
            waitpid(child->pid, &status, 0);
    }
    if (child->fate == CHILD_IS_WELL)
        child->fate =
            WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL ? CHILD_WAS_KILLED : CHILD_CRASHED;
    uint32_t subject = child->activity ? child->activity->subject : 0;
    release(child);
    return subject;
}

void child_process_note_progress(struct child_process *child)
{
    child->checks = child->idle_checks = 0;
    child->next_check_ns = 0;
}

static enum child_fate check_progress(struct child_process *child)
{
    siginfo_t change = {0};
    if (waitid(P_PID, child->pid, &change, WSTOPPED | WNOHANG | WNOWAIT) == 0 && change.si_pid)
        return CHILD_WAS_STUCK;
    clockid_t clock;
    int64_t cpu_ns = clock_getcpuclockid(child->pid, &clock) == 0 ? clock_ns(clock) : 0;
    if (child->checks++ == 0)
        child->first_cpu_ns = cpu_ns;
    child->idle_checks = cpu_ns == child->last_cpu_ns ? child->idle_checks + 1 : 0;
    child->last_cpu_ns = cpu_ns;

    uint64_t bytes = child->activity ? child->activity->bytes : UINT64_MAX;
    int64_t extra_ns = MIN(bytes, MAX_PATIENCE_NS / PATIENCE_NS_PER_BYTE) * PATIENCE_NS_PER_BYTE;
    if (cpu_ns - child->first_cpu_ns > MIN(symbolizer_patience_ns + extra_ns, MAX_PATIENCE_NS))
        return CHILD_LOOPED;
    bool is_stuck = child->idle_checks > MAX_IDLE_CHECKS || child->checks > MAX_CHECKS;
    return is_stuck ? CHILD_WAS_STUCK : CHILD_IS_WELL;
}

static bool await(struct child_process *child, short event)
{
    while (child->fate == CHILD_IS_WELL) {
        int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (now_ns >= child->next_check_ns) {
            child->fate = child->next_check_ns ? check_progress(child) : CHILD_IS_WELL;
            child->next_check_ns = now_ns + CHECK_MS * NS_PER_MS;
        }
        if (child->fate == CHILD_IS_WELL &&
            poll(&(struct pollfd){child->socket_fd, event, 0}, 1, CHECK_MS) > 0)
            return true;
    }
    return false;
}

bool child_process_send(struct child_process *child, const void *bytes, size_t size,
                        const struct fd_list *fds)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = protocol_send(child->socket_fd, (const char *)bytes + done, size - done,
                                      done ? NULL : fds);
        if (count >= 0)
            done += count;
        else if (errno != EAGAIN || !await(child, POLLOUT))
            return false;
    }
    return true;
}

bool child_process_receive(struct child_process *child, byte_buffer *buffer)
{
    vector_reserve(buffer, buffer->count + RECEIVE_BYTES);
    if (!await(child, POLLIN))
        return false;
    ssize_t count =
        recv(child->socket_fd, buffer->items + buffer->count, RECEIVE_BYTES, MSG_DONTWAIT);
    buffer->count += MAX(count, 0);
    return count > 0;
}
