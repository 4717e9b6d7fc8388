/* Names and unwind rules from the table of a Go program, which may lack symbols and DWARF. */
#ifndef WICK_SYMBOLIZE_GO_BINARY_H
#define WICK_SYMBOLIZE_GO_BINARY_H

#include "symbolize/elf/symbol_table.h"
#include "symbolize/go/go_table.h"
#include "symbolize/unwind/rule_cache.h"

/* Leaves the table empty if the file has none. */
void go_find_table(const struct elf_file *file, struct go_table *table);

/* Returns false for an empty table. */
bool go_add_symbols(const struct go_table *table, struct symbol_table *symbols);

/* Fills in the rule for rule->elf_address, unless the table lacks that address. Go's linker makes
 * .debug_frame from the same data, which need not be inflated here. */
bool go_read_rule(const struct go_table *table, struct rule_cache *cache, struct rule *rule);

#endif
