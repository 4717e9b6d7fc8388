/* Linkers and compilers fold functions with the same code into one. Either may have been called,
 * so the code is named for all of them. */
#ifndef WICK_SYMBOLIZE_TWINS_H
#define WICK_SYMBOLIZE_TWINS_H

#include "symbolize/elf/symbol_table.h"
#include "symbolize/names/names.h"

/* name is the readable name of the symbol, which is in the table. */
void name_add_twins(struct readable_name *name, const struct symbol_table *table,
                    const struct symbol *symbol, const struct elf_file *file);

#endif
