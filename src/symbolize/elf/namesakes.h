/* Tells C's static functions of one name apart by the files that the symbol table lists. */
#ifndef WICK_SYMBOLIZE_NAMESAKES_H
#define WICK_SYMBOLIZE_NAMESAKES_H

#include "symbolize/elf/symbol_table.h"

/* All zero is not made yet. */
struct namesakes {
    /* Chains of C functions, as a symbol's index plus one: the first for each hash of a name, and
     * then the next for each symbol. */
    VECTOR(uint32_t) links;
};

/* If another unit has a function of the symbol's name, returns the name of the symbol's own: "a.c",
 * or "a.c#2" for a second of that name, or the binary's for a global symbol, and "app#2" after
 * link-time optimization. Otherwise NULL. The caller frees it. */
char *namesakes_unit_name(struct namesakes *namesakes, const struct symbol_table *table,
                          const struct symbol *symbol, const char *binary_name);

#endif
