/* Names the linker's stubs, which have no symbols. */
#ifndef WICK_SYMBOLIZE_PLT_H
#define WICK_SYMBOLIZE_PLT_H

#include "symbolize/elf/symbol_table.h"

struct plt_stub {
    uint64_t start;
    const char *target; /* the symbol it calls; NULL for the lazy binder's part of the table */
};

/* Returns false if the address is in no procedure linkage table. */
bool plt_find(const struct elf_file *file, const struct symbol_table *symbols, uint64_t elf_address,
              struct plt_stub *stub);

#endif
