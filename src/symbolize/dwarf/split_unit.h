/* Finds the rest of a unit that was compiled with -gsplit-dwarf: in its .dwo file, or in the
 * binary's .dwp file. */
#ifndef WICK_SYMBOLIZE_SPLIT_UNIT_H
#define WICK_SYMBOLIZE_SPLIT_UNIT_H

#include "symbolize/dwarf/package.h"
#include "symbolize/elf/debug_file.h"

#include <elfutils/libdw.h>

struct split_units {
    const struct debug_search *search;
    const char *binary_path;
    bool sought_package;
    struct package *package; /* or NULL */
};

/* Replaces a skeleton's root with that of its split unit, or leaves a note. */
bool split_unit_open(struct split_units *units, Dwarf_Die *root);

#endif
