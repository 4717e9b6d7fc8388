/* Spells machine code, through Capstone. */
#ifndef WICK_SYMBOLIZE_DISASSEMBLER_H
#define WICK_SYMBOLIZE_DISASSEMBLER_H

#include "common/error.h"
#include "symbolize/symbolizer.h"

typedef void instruction_visitor(void *data, uint64_t elf_address, size_t size, const char *text);

/* Covers every byte. */
int disassemble(const struct machine_code *code, instruction_visitor *visit, void *data,
                struct error *error);

#endif
