/* Reads a binary's unwind rules. */
#ifndef WICK_SYMBOLIZE_RULES_H
#define WICK_SYMBOLIZE_RULES_H

#include "symbolize/binary.h"

/* From a Go program's own table, or .eh_frame, or else .debug_frame. */
struct rule binary_rule(struct binary *binary, uint64_t elf_address);

#endif
