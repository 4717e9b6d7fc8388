/* Maps the whole file of a loaded module, for the parts that the loader leaves out. */
#ifndef WICK_HOST_PROCESS_MODULE_FILE_H
#define WICK_HOST_PROCESS_MODULE_FILE_H

#include <link.h>
#include <stddef.h>

struct mapped_file {
    const char *bytes; /* NULL if the file cannot be read */
    size_t size;
};

struct mapped_file module_file_map(const struct dl_phdr_info *module);
void module_file_unmap(struct mapped_file file);

#endif
