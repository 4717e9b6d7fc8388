#ifndef WICK_COMMON_OUTPUT_PATH_H
#define WICK_COMMON_OUTPUT_PATH_H

#include "common/error.h"

#include <limits.h>
#include <sys/types.h>

#define DEFAULT_RECORD_OUTPUT "wick.html"
#define DEFAULT_AGENT_OUTPUT "wick-%p.html"

/* Makes the path absolute, and replaces %p by the pid, %t by the time in UTC and %% by %. */
int output_path_resolve(const char *pattern, pid_t pid, char path[PATH_MAX], struct error *error);

/* The end of the path that names its format, such as ".pb.gz", or NULL if none does. */
const char *output_path_ending(const char *path);

/* Fails if the ending names no format, or the folder cannot be written. For the library, whose
 * worker has no stderr to complain to. */
int output_path_check(const char *pattern, struct error *error);

#endif
