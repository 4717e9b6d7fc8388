/* Finds what loaded modules export. dlsym will not do: an old glibc may lack it, it calls an
 * allocator that may be our caller, and it changes what dlerror tells the host. */
#ifndef WICK_HOST_PROCESS_SYMBOLS_H
#define WICK_HOST_PROCESS_SYMBOLS_H

#include <stdbool.h>

enum symbol_scope {
    SYMBOLS_ALL,
    SYMBOLS_AFTER_WICK,
    SYMBOLS_OF_OTHER_LIBRARIES, /* neither wick's nor the executable's */
};

/* In the order of loading. A name may end in @VERSION. Returns NULL if none has it. */
void *symbol_find_in(enum symbol_scope scope, const char *name);

static inline void *symbol_find(const char *name)
{
    return symbol_find_in(SYMBOLS_ALL, name);
}

struct adopted_symbol {
    const char *name;
    const void *address; /* or NULL */
};

/* Has symbol_find fall back on this list, which ends with a NULL name and must last. It is for a
 * runtime that the executable holds without exporting it. */
void symbols_adopt(const struct adopted_symbol *list);

/* Finds a symbol in the module that holds the address. */
void *symbol_find_beside(const void *address, const char *name);

bool symbol_is_imported_by_executable(const char *name);

/* The path by which this library was loaded. */
const char *library_path(void);

#endif
