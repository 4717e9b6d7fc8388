/* Names and unwind rules for Go programs that were linked without symbols or DWARF. The functions
 * return false for any other binary. */
#ifndef WICK_SYMBOLIZE_GO_BINARY_H
#define WICK_SYMBOLIZE_GO_BINARY_H

#include "symbolize/binary.h"

bool go_has_table(const struct binary *binary);
bool go_add_symbols(struct binary *binary);

/* Fills in the rule for rule->elf_address, unless .debug_frame will give a better one. */
bool go_read_rule(struct binary *binary, struct rule *rule);

#endif
