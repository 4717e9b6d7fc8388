/* Tells C's static functions of one name apart by the files that the symbol table lists. */
#ifndef WICK_SYMBOLIZE_NAMESAKES_H
#define WICK_SYMBOLIZE_NAMESAKES_H

#include "symbolize/elf/symbol_table.h"

/* All zero is not made yet. */
struct namesakes {
    bool is_made;
    VECTOR(const struct symbol *) by_name; /* the C functions, if any has a unit */
};

/* If another unit has a function of the symbol's name, returns the name of the symbol's own: "a.c",
 * or "a.c#2" for a second of that name, or the binary's for a global symbol, and "app#2" after
 * link-time optimization. Otherwise NULL. The caller frees it. */
char *namesakes_unit_name(struct namesakes *namesakes, const struct symbol_table *table,
                          const struct symbol *symbol, const char *binary_name);

#endif
