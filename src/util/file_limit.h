#ifndef WICK_UTIL_FILE_LIMIT_H
#define WICK_UTIL_FILE_LIMIT_H

#include <sys/resource.h>

/* The worker holds descriptors for each process and thread. Not before starting a command, which
 * would inherit the limit. */
static inline void raise_open_file_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

#endif
