/* Finds the module at an address without the loader's lock, and tells the worker of new ones. */
#ifndef WICK_HOST_UNWIND_MODULES_H
#define WICK_HOST_UNWIND_MODULES_H

#include "host/signal/unwind/eh_frame.h"

#include <link.h>
#include <stdatomic.h>

/* glibc's struct dl_find_object on 64-bit CPUs, declared here so that older headers will do. */
struct found_object {
    uint64_t flags;
    uint64_t start, end;
    const struct link_map *link_map;
    uint64_t eh_frame_header;
    uint64_t reserved[7];
};

/* Filled in before the first sample. */
struct loader {
    int (*find_object)(void *address, struct found_object *found);
    const struct link_map *first_object; /* the executable */
    const char *executable_name;         /* if the kernel ran the loader instead, else NULL */
    const Elf64_Phdr *executable_segments;
    size_t executable_segment_count;
    uint64_t vdso_address;
    bool is_starting;           /* so every module there is came with the program, and will stay */
    _Atomic uint32_t unloading; /* calls of dlclose under way */
};
extern struct loader loader;

struct loaded_module {
    uint64_t start, size;
    uint32_t id;       /* the same wherever this build is loaded */
    bool is_permanent; /* loaded with the program, and known to the worker */
    struct eh_frame tables;
};

/* Needs the channel entered. Keep no result past one sample, unless it is permanent. */
bool module_find(uint64_t address, struct loaded_module *module);

/* Call it as a module is loaded. Returns false if the same build was loaded before in this
 * recording, so that the worker holds its file already. */
bool module_count_load(const struct found_object *found);

/* Whether the module at an address holds Go's runtime. */
bool module_is_go(uint64_t address);

/* Stands in for _dl_find_object where the C library lacks it. */
int find_object_in_link_map(void *address, struct found_object *found);

#endif
