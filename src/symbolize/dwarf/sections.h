/* Hands libdw a file's DWARF sections. */
#ifndef WICK_SYMBOLIZE_DWARF_SECTIONS_H
#define WICK_SYMBOLIZE_DWARF_SECTIONS_H

#include "symbolize/elf/elf_file.h"

#include <elfutils/libdw.h>

bool has_dwarf_section(const struct elf_file *file, const char *name_after_debug);

/* How many bytes open_dwarf would have to inflate. */
uint64_t packed_dwarf_bytes(const struct elf_file *file);

/* Returns NULL if the file has no usable DWARF. Call it once for a file. */
Dwarf *open_dwarf(struct elf_file *file);

#endif
