#ifndef WICK_SYMBOLIZE_DWARF_ATTRIBUTE_H
#define WICK_SYMBOLIZE_DWARF_ATTRIBUTE_H

#include <elfutils/libdw.h>

/* Of the DIE, or of the declaration or definition that it refers to; or NULL. */
static inline const char *string_attribute(Dwarf_Die *die, int name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

#endif
