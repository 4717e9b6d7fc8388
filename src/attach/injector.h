/* How `wick attach` gets libwick.so into a running language runtime. */
#ifndef WICK_ATTACH_INJECTOR_H
#define WICK_ATTACH_INJECTOR_H

#include "attach/target.h"

struct injector {
    /* Looks, and does not touch. */
    bool (*recognizes)(const struct target *target);

    /* Loads the library, whose path is valid inside the target, and has it call session_start
     * with these options. They name our session, so the recording ends when we stop reading.
     * On failure the target is as it was, and the error says why. */
    int (*inject)(const struct target *target, const char *library, const char *options,
                  struct error *error);

    bool needs_no_ptrace;
    bool is_optional; /* so if that fails, native frames from outside are better than none */
};

/* Registers an injector from its own file. */
#define INJECTOR(identifier, ...)                            \
    static const struct injector identifier = {__VA_ARGS__}; \
    static const struct injector *const identifier##_entry   \
        __attribute__((used, section("wick_injectors"))) = &identifier

/* NULL if the process runs no runtime that has an agent. */
const struct injector *injector_for(const struct target *target);

#endif
