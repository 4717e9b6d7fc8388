/* Tells which of a Rust program's functions are from packages, where no debug information does. A
 * program holds the paths of the source files that can panic, and so its packages' folders. */
#ifndef WICK_SYMBOLIZE_CRATES_H
#define WICK_SYMBOLIZE_CRATES_H

#include "symbolize/elf/elf_file.h"
#include "util/string_table.h"

/* All zero is not read yet. */
struct crates {
    bool is_read;
    struct string_table names;
    VECTOR(char *) folders; /* by name */
};

/* The folder of the package that the function of this demangled name is from, or NULL. */
const char *crates_find_folder(struct crates *crates, const struct elf_file *file,
                               const char *name);
void crates_free(struct crates *crates);

#endif
