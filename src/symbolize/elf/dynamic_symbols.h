/* The loader's own symbol table, for a file without section headers. */
#ifndef WICK_SYMBOLIZE_DYNAMIC_SYMBOLS_H
#define WICK_SYMBOLIZE_DYNAMIC_SYMBOLS_H

#include "symbolize/elf/symbol_table.h"

void dynamic_symbols_add(struct symbol_table *table, const struct elf_file *file);

#endif
