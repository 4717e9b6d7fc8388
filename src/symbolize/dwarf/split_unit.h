#ifndef WICK_SYMBOLIZE_SPLIT_UNIT_H
#define WICK_SYMBOLIZE_SPLIT_UNIT_H

#include "symbolize/elf/debug_file.h"

#include <elfutils/libdw.h>

/* Replaces a skeleton's root with that of its unit in a .dwo file, or leaves a note. */
bool split_unit_open(const struct debug_search *search, struct profile *profile, Dwarf_Die *root);

#endif
