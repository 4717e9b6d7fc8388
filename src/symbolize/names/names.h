/* Turns symbols into the names that people read. */
#ifndef WICK_SYMBOLIZE_NAMES_H
#define WICK_SYMBOLIZE_NAMES_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_NAME_BYTES = 8192 };

/* Text that is cut short at the limit. */
struct name {
    size_t length;
    char text[MAX_NAME_BYTES];
};

struct readable_name {
    struct name shown; /* without parameters or template arguments */
    struct name full;
};

/* Demangles and shortens a symbol, less its version and any suffix such as .cold or .isra.0.
 * Returns false if it is in no known mangling; the result is valid either way. */
bool readable_name_of(const char *symbol, struct readable_name *name);

/* Appends one C++ or Rust identifier as DWARF spells it, less its template arguments. */
void name_append_identifier(struct name *name, const char *identifier);

void name_clear(struct name *name);
void name_append(struct name *name, const char *text);
void name_append_bytes(struct name *name, const char *text, size_t length);

/* Each of these fills an empty name if the symbol is of its language. */
bool cxx_name(const char *symbol, struct readable_name *name);
bool rust_name(const char *symbol, struct readable_name *name);
bool crystal_name(const char *symbol, struct readable_name *name);
bool other_name(const char *symbol, struct readable_name *name);

/* Most of GNAT's symbols could be C's, so the caller must know that it is Ada. Replaces the name.
 */
bool ada_name(const char *symbol, struct name *name);

/* Replaces the name. The base name of the symbol's library tells where the module's name ends. */
bool cython_name(const char *symbol, const char *library, struct name *name);
#define CYTHON_LAMBDA "__pyx_lambda_funcdef_"

/* Runs one of libiberty's demanglers, and stops it once the name is full. */
typedef int demangler(const char *symbol, int options, void (*print)(const char *, size_t, void *),
                      void *context);
bool name_demangle(struct name *name, demangler *demangle, const char *symbol, int options);

#endif
