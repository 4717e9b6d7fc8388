/* Opens the file behind a module that a host names, once for each build. The name is untrusted: it
 * is opened with the host's rights, and used only if the file is the build that the host has. */
#ifndef WICK_COLLECT_MODULE_FILES_H
#define WICK_COLLECT_MODULE_FILES_H

#include "collect/listener.h"
#include "util/table.h"

struct module_owner {
    const struct credentials *credentials;
    int root_fd, executable_fd; /* or -1 */
};

struct module_files {
    struct table known;
};

struct module_files module_files_new(void);

/* Returns the file's number, or -1 past the limit on files. If the number is new, *fd is the
 * caller's, or -1 if no such file could be opened; otherwise it is -1. */
int64_t module_files_open(struct module_files *files, const struct module_owner *owner,
                          const struct module_record *record, int *fd);

#endif
