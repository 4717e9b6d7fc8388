#include "util/safe_open.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

int open_under_root(int root_fd, const char *path, int flags)
{
    if (root_fd < 0)
        return open(path, flags);
    struct open_how how = {.flags = flags, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd = syscall(SYS_openat2, root_fd, path, &how, sizeof how);
    /* Before Linux 5.6 a link may lead out of the root. Callers check what they got anyway. */
    if (fd < 0 && (errno == ENOSYS || errno == EPERM))
        fd = openat(root_fd, path + strspn(path, "/"), flags);
    return fd;
}

int open_regular_file(int root_fd, const char *path, int flags, struct stat *status)
{
    /* Merely opening a device can act on it, so look first. */
    int handle = open_under_root(root_fd, path, flags | O_PATH | O_CLOEXEC);
    if (handle < 0)
        return -1;
    int fd = -1;
    if (fstat(handle, status) == 0 && S_ISREG(status->st_mode)) {
        char link[32];
        snprintf(link, sizeof link, "/proc/self/fd/%d", handle);
        fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
    close(handle);
    return fd;
}

/* These calls change the calling thread alone. */
int open_regular_file_as(const struct credentials *user, int root_fd, const char *path)
{
    struct stat status;
    if (geteuid() != 0 || user->uid == 0)
        return open_regular_file(root_fd, path, 0, &status);
    gid_t own_groups[MAX_GROUP_IDS];
    int own_count = getgroups(MAX_GROUP_IDS, own_groups), fd = -1;
    syscall(SYS_setgroups, user->group_count, user->groups);
    setfsgid(user->gid);
    setfsuid(user->uid);
    if ((uid_t)setfsuid(-1) == user->uid)
        fd = open_regular_file(root_fd, path, 0, &status);
    setfsuid(0);
    setfsgid(getegid());
    syscall(SYS_setgroups, own_count < 0 ? 0 : own_count, own_groups);
    return fd;
}

int connect_to_process(int socket_file_fd, pid_t pid)
{
    struct sockaddr_un address = {AF_UNIX, ""};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", socket_file_fd);
    struct ucred peer;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
                   getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
                   peer.pid == pid))
        return fd;
    close(fd);
    return -1;
}
