/* A .dwp file holds the split units of a whole program (DWARF 5, section 7.3.5, and GNU's version 2
 * before it). libdw reads one only since elfutils 0.191, and only by opening paths itself. */
#ifndef WICK_SYMBOLIZE_DWARF_PACKAGE_H
#define WICK_SYMBOLIZE_DWARF_PACKAGE_H

#include "symbolize/elf/elf_file.h"

struct package;

/* Takes over the file. Returns NULL if it is no package. */
struct package *package_open(struct elf_file *file);
void package_close(struct package *package);

/* Returns a descriptor that reads as the unit's own .dwo file until the next call, or -1. The
 * package keeps it. */
int package_unit_fd(struct package *package, uint64_t unit_id);

#endif
