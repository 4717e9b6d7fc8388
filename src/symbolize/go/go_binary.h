/* Names and unwind rules for Go programs that were linked without symbols or DWARF. The functions
 * return false for any other binary. */
#ifndef WICK_SYMBOLIZE_GO_BINARY_H
#define WICK_SYMBOLIZE_GO_BINARY_H

#include "symbolize/elf/symbol_table.h"
#include "symbolize/unwind/rule_cache.h"

bool go_has_table(const struct elf_file *file);
bool go_add_symbols(const struct elf_file *file, struct symbol_table *symbols);

/* Fills in the rule for rule->elf_address, unless .debug_frame will give a better one. */
bool go_read_rule(const struct elf_file *file, bool has_debug_frame, struct rule_cache *cache,
                  struct rule *rule);

#endif
