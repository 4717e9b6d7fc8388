/* Finds variables of libjvm.so that its tables leave out, in the symbol table of its file. JDKs
 * keep that table for their crash reports. */
#ifndef WICK_HOST_JVM_PRIVATE_SYMBOLS_H
#define WICK_HOST_JVM_PRIVATE_SYMBOLS_H

#include "host/jvm/signal/layout.h"

struct private_symbol {
    const char *name; /* mangled */
    struct vm_field *field;
};

/* library is a handle from dlopen. Leaves the field of a symbol that it does not find as it is. */
void private_symbols_find(void *library, const struct private_symbol *symbols, size_t count);

#endif
