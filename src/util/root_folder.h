/* The "/" of another process, in which its paths are resolved. */
#ifndef WICK_UTIL_ROOT_FOLDER_H
#define WICK_UTIL_ROOT_FOLDER_H

#include <stdbool.h>

bool root_is_ours(int fd);

/* Takes over fd, which may be -1. Returns -1 if it is our own root, and otherwise a descriptor for
 * it that, where the kernel allows, does not keep its file system from being unmounted. */
int root_adopt(int fd);

#endif
