/* Finds variables that a module does not export, in the symbol table of its file. The JDK and Node
 * keep that table for their crash reports. */
#ifndef WICK_HOST_PROCESS_PRIVATE_SYMBOLS_H
#define WICK_HOST_PROCESS_PRIVATE_SYMBOLS_H

#include <stddef.h>

typedef void private_symbol_visitor(const char *name, const void *address, size_t size, void *data);

/* Visits those of the module that holds the address. A name is mangled, and a table has too many to
 * read them all: check the size first. */
void private_symbols_visit(const void *address, private_symbol_visitor *visit, void *data);

/* The same for its functions. */
void private_functions_visit(const void *address, private_symbol_visitor *visit, void *data);

#endif
