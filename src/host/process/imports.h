/* Rewrites the tables through which loaded modules call other modules. */
#ifndef WICK_HOST_PROCESS_IMPORTS_H
#define WICK_HOST_PROCESS_IMPORTS_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct redirect {
    const char *name; /* may end in @VERSION; of two that fit, the later counts */
    void *function;
};

/* Redirects the imports of every module whose path contains module_name, or with NULL of all
 * modules but libwick. */
void imports_redirect(const char *module_name, const struct redirect *redirects, size_t count);

/* Redirects the imports of the module that holds the address. */
void imports_redirect_beside(const void *address, const struct redirect *redirects, size_t count);

/* Writes a pointer in a module's data, even where the loader has made that read-only. */
void imports_write_slot(const struct dl_phdr_info *module, void **slot, void *function);

#endif
