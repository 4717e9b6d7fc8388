/* Which processes have a pipe or a locked file open. */
#ifndef WICK_DUMP_OPEN_FILES_H
#define WICK_DUMP_OPEN_FILES_H

#include "util/proc.h"

struct file_range {
    int64_t first, last;
    bool is_shared;
};

/* A descriptor comes once for each lock that it has, and once without any. */
struct open_file {
    pid_t pid;
    int fd;
    const char *name; /* the wanted one */
    bool can_read, can_write;
    bool has_flock, has_range_lock;
    int64_t position;
    struct file_range range; /* of the lock */
};
typedef VECTOR(struct open_file) open_file_list;

/* Looks through all processes that we may, since any could have been given a descriptor. It sorts
 * the names. */
open_file_list open_files_find(const char **names, size_t count);

#endif
