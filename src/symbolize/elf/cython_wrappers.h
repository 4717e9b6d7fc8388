/* Cython gives each Python function a wrapper, whose symbol may say more than the body's does. */
#ifndef WICK_SYMBOLIZE_ELF_CYTHON_WRAPPERS_H
#define WICK_SYMBOLIZE_ELF_CYTHON_WRAPPERS_H

#include "symbolize/elf/symbol_table.h"

/* The wrapper's symbol for the body of a generator, a lambda or the first function of a scope.
 * Any other symbol is returned as it is. */
const char *cython_wrapper_of(const struct symbol_table *table, const char *symbol);

#endif
