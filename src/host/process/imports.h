/* Rewrites the tables through which loaded modules call other modules. */
#ifndef WICK_HOST_PROCESS_IMPORTS_H
#define WICK_HOST_PROCESS_IMPORTS_H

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

struct wrapper {
    const char *name;
    void *function;
    void **wrapped; /* what the name stands for; a wrapper of NULL is left out */
};

/* As those, but also in pointers that a module keeps as data, and in its calls of its own exports.
 * What is bound to another definition stays. It is done in the module that holds the first address,
 * or with NULL in all, but never in libwick or the module that holds the second. */
void imports_wrap(const void *only, const void *never, const struct wrapper *wrappers,
                  size_t count);

#endif
