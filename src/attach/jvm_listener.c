#include "attach/jvm_listener.h"

#include "attach/jvm_readiness.h"
#include "util/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STEP_MS = 10, START_MS = 5000, LISTEN_MS = 20000 };

struct listener {
    const struct target *target;
    int tmp_fd;
    char socket_name[32], trigger_name[32];
};

/* Older JVMs serve only their own user and group, not even root. */
static int connect_as_owner(const struct target *target, int socket_file_fd)
{
    gid_t own_gid = getegid();
    bool switches = geteuid() == 0 && setegid(target->gid) == 0;
    int fd =
        switches && seteuid(target->uid) < 0 ? -1 : connect_to_process(socket_file_fd, target->pid);
    if (!switches || (seteuid(0) == 0 && setegid(own_gid) == 0))
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

/* Returns -1 unless the socket is there and is the target's: anyone can put a file in /tmp. */
static int try_socket(const struct listener *listener)
{
    int path_fd = openat(listener->tmp_fd, listener->socket_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (path_fd < 0)
        return -1;
    struct stat status;
    bool is_targets = fstat(path_fd, &status) == 0 && S_ISSOCK(status.st_mode) &&
                      status.st_uid == listener->target->uid;
    int fd = is_targets ? connect_as_owner(listener->target, path_fd) : -1;
    close(path_fd);
    return fd;
}

/* Also returns, with -1, once the JVM has ended or the condition holds. */
static int await_socket(const struct listener *listener, int limit_ms,
                        bool (*condition)(const struct target *))
{
    int fd;
    while ((fd = try_socket(listener)) < 0 && (limit_ms -= STEP_MS) > 0 &&
           kill(listener->target->pid, 0) == 0 && !(condition && condition(listener->target)))
        usleep(STEP_MS * 1000);
    return fd;
}

/* A file by which the JVM tells our SIGQUIT from a request for a thread dump. It looks in its
 * working directory first, and ignores another user's file. The lock is against another wick. */
static int create_trigger(const struct listener *listener, struct error *error)
{
    const struct target *target = listener->target;
    char path[96];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/cwd/%s", target->pid, listener->trigger_name);
    if (stat(path, &status) == 0 && status.st_uid != target->uid)
        return fail(error, "another user's %s is in the way", path);

    int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int fd = openat(listener->tmp_fd, listener->trigger_name, flags | O_CREAT | O_EXCL, 0600);
    if (fd >= 0 && geteuid() != target->uid && fchown(fd, target->uid, target->gid) < 0)
        unlinkat(listener->tmp_fd, listener->trigger_name, 0);
    if (fd < 0 && errno == EEXIST)
        fd = openat(listener->tmp_fd, listener->trigger_name, flags);
    if (fd < 0)
        return fail(error, "cannot create %s in the JVM's /tmp: %m", listener->trigger_name);
    if (fstat(fd, &status) < 0 || status.st_uid != target->uid ||
        flock(fd, LOCK_EX | LOCK_NB) < 0) {
        close(fd);
        return fail(error, "someone else is attaching, or has left %s in the JVM's /tmp",
                    listener->trigger_name);
    }
    return fd;
}

static int request_socket(const struct listener *listener, struct error *error)
{
    const struct target *target = listener->target;
    struct stat status;
    if (jvm_check_signal_is_safe(target, error) < 0)
        return -1;
    int trigger_fd = create_trigger(listener, error);
    if (trigger_fd < 0)
        return -1;
    int fd = try_socket(listener);
    bool signalled = false;
    if (fd < 0 &&
        fstatat(listener->tmp_fd, listener->socket_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        fail(error, "%s in the JVM's /tmp does not lead to it: remove that file",
             listener->socket_name);
    else if (fd < 0 && !(signalled = kill(target->pid, SIGQUIT) == 0))
        fail(error, "cannot signal the JVM: %m");
    if (signalled && (fd = await_socket(listener, LISTEN_MS, NULL)) < 0)
        fail(error, "the JVM did not open its attach socket: it may be stuck, or unable to write "
                    "to its /tmp");
    /* A JVM that is late must still find the trigger, or it prints a thread dump. */
    if (fd >= 0 || !signalled || kill(target->pid, 0) < 0)
        unlinkat(listener->tmp_fd, listener->trigger_name, 0);
    close(trigger_fd);
    return fd;
}

int jvm_listener_connect(const struct target *target, struct error *error)
{
    if (proc_is_stopped(target->pid))
        return fail(error, "the JVM is stopped");

    struct listener listener = {.target = target, .tmp_fd = target_open_tmp(target)};
    if (listener.tmp_fd < 0)
        return fail(error, "cannot open the JVM's /tmp: %m");
    snprintf(listener.socket_name, sizeof listener.socket_name, ".java_pid%d", target->own_pid);
    snprintf(listener.trigger_name, sizeof listener.trigger_name, ".attach_pid%d", target->own_pid);

    int fd = await_socket(&listener, START_MS, jvm_has_started);
    if (fd < 0)
        fd = request_socket(&listener, error);
    close(listener.tmp_fd);
    return fd;
}
