/* The kernel's functions, as kallsyms listed them when the recording began. */
#ifndef WICK_SYMBOLIZE_KERNEL_SYMBOLS_H
#define WICK_SYMBOLIZE_KERNEL_SYMBOLS_H

#include "util/vector.h"

#include <stdint.h>
#include <stdio.h>

struct kernel_symbol {
    uint64_t start;
    uint32_t name; /* a place in names; 0 where what starts is not code */
};

struct kernel_symbols {
    VECTOR(struct kernel_symbol) list; /* by address */
    VECTOR(char) names;
};

/* The list stays empty if the addresses are hidden. */
void kernel_symbols_read(struct kernel_symbols *symbols, FILE *kallsyms);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* Returns a number that stands for the function's name, which is 0 for "[kernel]". */
uint32_t kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address);

static inline const char *kernel_symbols_name(const struct kernel_symbols *symbols, uint32_t name)
{
    return symbols->names.items + name;
}

#endif
