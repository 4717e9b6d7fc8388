/* The files behind a recording's modules, by their numbers. */
#ifndef WICK_AGGREGATE_IMAGE_BINARY_FILES_H
#define WICK_AGGREGATE_IMAGE_BINARY_FILES_H

#include "symbolize/symbolizer.h"
#include "wire/records.h"

struct binary_file {
    char *path;
    char build_id[2 * MAX_BUILD_ID_BYTES + 1];
    int fd;                /* or -1 */
    struct binary *binary; /* NULL until the present symbolizer needs it */
};

struct binary_files {
    bool keeps_open; /* for a later symbolizer */
    VECTOR(struct binary_file) list;
};

/* Takes over fd. */
void binary_files_add(struct binary_files *files, const struct module_record *record, int fd);

/* root_fd is the "/" of a process that has the file mapped, or -1. */
struct binary *binary_files_get(struct binary_files *files, size_t number,
                                struct symbolizer *symbolizer, int root_fd);
void binary_files_free(struct binary_files *files);

#endif
