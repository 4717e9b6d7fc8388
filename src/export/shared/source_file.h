/* Opens the source files that a profile names. */
#ifndef WICK_EXPORT_SHARED_SOURCE_FILE_H
#define WICK_EXPORT_SHARED_SOURCE_FILE_H

#include <stdio.h>

/* Tries ever shorter ends of the path below the directory, unless that is NULL, and last the path
 * itself. Returns NULL if none is a regular file of at most max_size bytes. */
FILE *source_file_open(const char *path, const char *directory, off_t max_size);

#endif
