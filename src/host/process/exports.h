/* Puts wrappers in place of functions that a module exports. The module's own table of symbols is
 * changed, so the loader hands out the wrapper exactly where it would have handed out the function:
 * to dlsym, to lazy binding, and to a library that is loaded later, in whatever scope. No code is
 * changed, so calls inside the module that go through no table are not seen. */
#ifndef WICK_HOST_PROCESS_EXPORTS_H
#define WICK_HOST_PROCESS_EXPORTS_H

#include <stdbool.h>
#include <stddef.h>

struct replacement {
    void *function, *wrapper;
};

/* The function that the module with the address exports, or NULL if that has been replaced. */
void *exports_find(const void *inside_module, const char *name);

/* Replaces the functions, which are all of one module, under each of their names, and wherever a
 * module but libwick is already bound to one. Changes nothing if the table cannot be written. */
bool exports_replace(const struct replacement *replacements, size_t count);

#endif
