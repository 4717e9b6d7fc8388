#ifndef WICK_SYMBOLIZE_FUNCTION_NAME_H
#define WICK_SYMBOLIZE_FUNCTION_NAME_H

#include "symbolize/dwarf/debug_info.h"
#include "symbolize/names/names.h"

/* Names a function or an inlined call as its symbol would be named. False if it has no name. */
bool dwarf_function_name(struct debug_info *info, Dwarf_Die *function, struct readable_name *name);

#endif
