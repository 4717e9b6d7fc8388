/* An index of one DWARF unit, made in one pass. libdw's own searches reread the unit each time. */
#ifndef WICK_SYMBOLIZE_DWARF_UNIT_H
#define WICK_SYMBOLIZE_DWARF_UNIT_H

#include "symbolize/dwarf/range_index.h"

#define NO_SCOPE UINT32_MAX

/* A DIE that can hold a function: a namespace, a type, a function or an inlined call. */
struct scope {
    uint8_t *start, *end; /* of the DIE and its descendants */
    uint32_t parent;
    uint32_t calls; /* for a function: 1 + its place in unit.calls, once that is built */
};

struct unit_index {
    Dwarf_Die root;
    VECTOR(struct scope) scopes;      /* in the order of the file */
    struct range_index functions;     /* to scopes */
    VECTOR(struct range_index) calls; /* to the scopes of the calls inlined into one function */
};

struct unit_index *unit_new(Dwarf_Die *root);
void unit_free(struct unit_index *unit);

Dwarf_Die unit_scope_die(const struct unit_index *unit, uint32_t scope);

/* The innermost function or inlined call at an address, or NO_SCOPE. */
uint32_t unit_scope_at(struct unit_index *unit, uint64_t elf_address);

/* The innermost scope around a DIE of this unit, or NO_SCOPE. */
uint32_t unit_scope_around(const struct unit_index *unit, const Dwarf_Die *die);

#endif
