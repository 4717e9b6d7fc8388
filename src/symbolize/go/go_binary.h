/* Names and unwind rules for Go programs that were linked without symbols or DWARF. */
#ifndef WICK_SYMBOLIZE_GO_BINARY_H
#define WICK_SYMBOLIZE_GO_BINARY_H

#include "symbolize/symbolizer.h"

/* Call it before an address is unwound. It does nothing for any other binary. */
void go_binary_prepare(struct binary *binary, uint64_t elf_address);

#endif
