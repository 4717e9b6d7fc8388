/* Rewrites the tables through which loaded modules call other modules. */
#ifndef WICK_HOST_PROCESS_IMPORTS_H
#define WICK_HOST_PROCESS_IMPORTS_H

#include <stdbool.h>
#include <stddef.h>

struct redirect {
    const char *name; /* may end in @VERSION; of two that fit, the later counts */
    void *function;
};

/* In every module whose path contains module_name, or with NULL in all but libwick. */
void imports_redirect(const char *module_name, const struct redirect *redirects, size_t count);

/* In the module that holds the address. */
void imports_redirect_beside(const void *address, const struct redirect *redirects, size_t count);

bool imports_of_executable_include(const char *name);

#endif
