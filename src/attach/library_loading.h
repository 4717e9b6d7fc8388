/* Gets libwick.so into an interpreter that has no way of its own to load an agent: one of its
 * threads, holding no lock, calls dlopen. */
#ifndef WICK_ATTACH_LIBRARY_LOADING_H
#define WICK_ATTACH_LIBRARY_LOADING_H

#include "attach/target.h"

#include <stdint.h>

struct interpreter {
    const char *name;
    const char *symbol; /* that it alone exports; NULL stands for a native program */

    /* Optional. Is given the first bytes of that symbol. */
    int (*check_version)(const int version[2], struct error *error);

    bool needs_main_thread;
};

bool interpreter_is_in(const struct interpreter *interpreter, const struct target *target);

/* As inject in injector.h. */
int interpreter_load_library(const struct interpreter *interpreter, const struct target *target,
                             const char *library, const char *options, struct error *error);

#endif
