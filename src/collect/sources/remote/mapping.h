/* A piece of executable memory, and the module that a host would have announced for it. */
#ifndef WICK_COLLECT_SOURCES_REMOTE_MAPPING_H
#define WICK_COLLECT_SOURCES_REMOTE_MAPPING_H

#include "util/proc.h"
#include "wire/records.h"

/* Whether the mapping holds a module's code, and not data or generated code. */
bool mapping_is_module(const struct mapping *mapping);

bool mapping_equals(const struct mapping *a, const struct mapping *b);

/* As proc_each_mapping. Code that was moved onto huge pages is given as its file's. */
void mapping_each_module(pid_t pid, int root_fd, mapping_visitor *visit, void *data);

/* Returns a record with no id yet, which the caller frees, and in *fd the file, or -1. The process
 * may have ended. Returns NULL for a file that is not ELF. */
struct module_record *mapping_describe(const struct mapping *mapping, pid_t pid, int root_fd,
                                       int *fd);

#endif
