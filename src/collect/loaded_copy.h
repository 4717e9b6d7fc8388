/* Rebuilds a module's file from what a process has loaded of it, when the file is gone. That lacks
 * the sections, but has the unwind tables and the exported symbols. */
#ifndef WICK_COLLECT_LOADED_COPY_H
#define WICK_COLLECT_LOADED_COPY_H

#include <stdint.h>
#include <sys/types.h>

/* Returns a descriptor, or -1 if there is no ELF header at the address. */
int loaded_copy_open(pid_t pid, uint64_t header_address);

#endif
