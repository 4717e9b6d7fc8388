/* Opens the file behind a module that a host names. The name is untrusted: it is opened with the
 * host's rights, and used only if the file is the build that the host has. */
#ifndef WICK_COLLECT_MODULE_FILES_H
#define WICK_COLLECT_MODULE_FILES_H

#include "collect/sources/ring/listener.h"

struct module_owner {
    const struct credentials *credentials;
    int root_fd, executable_fd; /* or -1 */
};

/* Returns a descriptor of the module's file, or -1 if no file has the build that the host loaded.
 */
int module_file_open(const struct module_owner *owner, const struct module_record *record);

#endif
