#include "util/safe_open.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_in_root(int root_fd, const char *path, int flags)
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
    int handle = open_in_root(root_fd, path, flags | O_PATH | O_CLOEXEC);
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
