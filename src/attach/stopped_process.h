/* Reads a process from outside: its symbols, and what a stopped thread is doing. */
#ifndef WICK_ATTACH_STOPPED_PROCESS_H
#define WICK_ATTACH_STOPPED_PROCESS_H

#include "attach/target.h"
#include "ptrace/visit.h"
#include "util/vector.h"

#include <elfutils/libdwfl.h>

/* NULL on failure. The caller ends it with dwfl_end, while the target is still open. Stacks are
 * walked from the registers in `visit`, which may be NULL if none is. */
Dwfl *process_open(const struct target *target, const struct visit *visit);

/* The address of a definition, or 0. */
uint64_t process_symbol(Dwfl *process, const char *name);

/* The module that defines it, or NULL. */
Dwfl_Module *process_module_of(Dwfl *process, const char *symbol);

/* Whether some module takes it from another. */
bool process_imports(Dwfl *process, const char *name);

/* Judges stacks, and remembers what it has learned of the modules on them. */
struct stack_judge {
    Dwfl *process;
    Dwfl_Module *interpreter; /* NULL in a native program, whose thread must be in a wait */
    VECTOR(struct {
        Dwfl_Module *module;
        bool has_locks;
    })
    modules;
};

/* Whether the visited thread is in the interpreter and holds no lock that dlopen needs. Otherwise
 * the error says what it is doing. */
bool process_thread_may_load(struct stack_judge *judge, const struct visit *visit,
                             struct error *error);

#endif
