#include "util/root_folder.h"

#include "wire/host_calls.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CLONE_MOUNTS = 1, WITH_SUBMOUNTS = 0x8000 }; /* OPEN_TREE_CLONE and AT_RECURSIVE */

bool root_is_ours(int fd)
{
    /* The mount's ID tells apart namespaces that start from the same folder. */
    struct statx theirs, ours;
    return statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &theirs) == 0 &&
           statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours) == 0 &&
           theirs.stx_dev_major == ours.stx_dev_major &&
           theirs.stx_dev_minor == ours.stx_dev_minor && theirs.stx_ino == ours.stx_ino &&
           theirs.stx_mnt_id == ours.stx_mnt_id;
}

int root_adopt(int fd)
{
    if (fd < 0)
        return -1;
    bool is_ours = root_is_ours(fd);
    int flags = CLONE_MOUNTS | WITH_SUBMOUNTS | AT_EMPTY_PATH | O_CLOEXEC;
    int copy = is_ours || seccomp_is_active() ? -1 : syscall(SYS_open_tree, fd, "", flags);
    if (!is_ours && copy < 0)
        return fd;
    close(fd);
    return copy;
}
