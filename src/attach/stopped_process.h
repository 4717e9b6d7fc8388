/* Reads a process from outside: its symbols, and what a stopped thread is doing. */
#ifndef WICK_ATTACH_STOPPED_PROCESS_H
#define WICK_ATTACH_STOPPED_PROCESS_H

#include "attach/target.h"

#include <elfutils/libdwfl.h>

/* NULL on failure. The caller ends it with dwfl_end, while the target is still open. */
Dwfl *process_open(const struct target *target);

/* The address of a definition, or 0. */
uint64_t process_symbol(Dwfl *process, const char *name);

/* Whether the thread, which we have stopped, is in the interpreter and holds no lock that dlopen
 * needs. Otherwise the error says what it is doing. in_interpreter is any address in that. */
bool process_thread_may_load(Dwfl *process, uint64_t in_interpreter, pid_t tid,
                             struct error *error);

#endif
