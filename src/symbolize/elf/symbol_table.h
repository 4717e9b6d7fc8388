/* A binary's code symbols, by address. All zero is empty. */
#ifndef WICK_SYMBOLIZE_SYMBOL_TABLE_H
#define WICK_SYMBOLIZE_SYMBOL_TABLE_H

#include "symbolize/elf/elf_file.h"

enum { VERSION_HIDDEN = 0x8000 };

struct symbol {
    uint64_t start, end;
    uint64_t reach;   /* the highest end among this symbol and those before it */
    const char *name; /* inside the file */
    uint32_t unit;    /* a local symbol's place in units plus one, or 0 */
    bool is_sized;    /* otherwise end is only a bound: the next symbol or the section's end */
    bool is_local, is_weak, has_hidden_version;
};

bool symbol_is_old_version(const struct symbol *symbol);

struct symbol_table {
    VECTOR(struct symbol) symbols;
    VECTOR(const char *) units; /* the names of the files that were compiled */
};

/* Adds the file's SHT_SYMTAB or SHT_DYNSYM, and returns whether it has one. */
bool symbol_table_add(struct symbol_table *table, const struct elf_file *file, uint32_t type);
void symbol_table_sort(struct symbol_table *table);
void symbol_table_free(struct symbol_table *table);

/* The symbol that covers an address, under its most public alias; or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t elf_address);

/* The most public alias of a name, which may be the name itself. */
const char *symbol_table_public_name(const struct symbol_table *table, const char *name);

#endif
