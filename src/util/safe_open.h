/* Opens files whose paths came from a profiled process, which may be less privileged than us. */
#ifndef WICK_UTIL_SAFE_OPEN_H
#define WICK_UTIL_SAFE_OPEN_H

#include <sys/stat.h>
#include <sys/types.h>

enum { MAX_GROUP_IDS = 64, NOBODY = 65534 };

/* A process's, as the kernel vouches for them. */
struct credentials {
    pid_t pid;
    uid_t uid;
    gid_t gid;
    size_t group_count;
    gid_t groups[MAX_GROUP_IDS];
};

/* As open, but the path stays inside root_fd unless that is -1. */
int open_under_root(int root_fd, const char *path, int flags);

/* Opens a regular file for reading, never a FIFO or a device, or returns -1. The path is absolute,
 * and stays inside root_fd unless that is -1. flags is 0 or O_NOFOLLOW. */
int open_regular_file(int root_fd, const char *path, int flags, struct stat *status);

/* As open_regular_file, but a caller that is root uses no more rights than `user` has. */
int open_regular_file_as(const struct credentials *user, int root_fd, const char *path);

/* Connects to a socket whose file was opened with O_PATH. Returns a descriptor that does not block,
 * or -1 unless this process listens on it: anyone can put a file in /tmp. */
int connect_to_process(int socket_file_fd, pid_t pid);

#endif
