/* Opens files whose paths came from a profiled process, which may be less privileged than us. */
#ifndef WICK_UTIL_SAFE_OPEN_H
#define WICK_UTIL_SAFE_OPEN_H

#include <sys/stat.h>

/* Opens a regular file for reading, never a FIFO or a device, or returns -1. The path is absolute,
 * and stays inside root_fd unless that is -1. flags is 0 or O_NOFOLLOW. */
int open_regular_file(int root_fd, const char *path, int flags, struct stat *status);

#endif
