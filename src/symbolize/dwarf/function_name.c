#include "symbolize/dwarf/function_name.h"

#include <dwarf.h>

enum { MAX_NESTING = 16 }; /* also ends the loops of a corrupt file */

static const char *string_attribute(Dwarf_Die *die, int name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* The DIE that stands inside the function's namespace or class. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute link;
    Dwarf_Die next;
    for (int i = 0; i < MAX_NESTING; i++, die = next)
        if (!(dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &next))
            break;
    return die;
}

static const char *identifier_of(Dwarf_Die *die, const char *member)
{
    const char *identifier = string_attribute(die, DW_AT_name);
    Dwarf_Attribute signature;
    Dwarf_Die type;
    if (!identifier && dwarf_formref_die(dwarf_attr(die, DW_AT_signature, &signature), &type))
        identifier = string_attribute(&type, DW_AT_name);
    if (identifier)
        return strncmp(identifier, "<lambda", 7) == 0 ? "{lambda}" : identifier;
    if (dwarf_tag(die) == DW_TAG_namespace)
        return "(anonymous namespace)";
    return strncmp(member, "operator()", 10) == 0 ? "{lambda}" : "{unnamed type}";
}

static void append_qualified(struct debug_info *info, Dwarf_Die *die, const char *member, int depth,
                             struct readable_name *name)
{
    const char *identifier = identifier_of(die, member);
    Dwarf_Die declaration = declaration_of(*die);
    struct unit_index *unit = depth < MAX_NESTING ? debug_info_unit(info, &declaration) : NULL;
    uint32_t scope = unit ? unit_scope_around(unit, &declaration) : NO_SCOPE;
    if (scope != NO_SCOPE) {
        Dwarf_Die parent = unit_scope_die(unit, scope);
        append_qualified(info, &parent, identifier, depth + 1, name);
        name_append(&name->shown, "::");
        name_append(&name->full, "::");
    }
    name_append_identifier(&name->shown, identifier);
    name_append(&name->full, identifier);
}

bool dwarf_function_name(struct debug_info *info, Dwarf_Die *function, struct readable_name *name)
{
    const char *symbol = string_attribute(function, DW_AT_linkage_name)
                             ?: string_attribute(function, DW_AT_MIPS_linkage_name);
    if (symbol && readable_name_of(symbol, name))
        return true;
    const char *identifier = string_attribute(function, DW_AT_name) ?: symbol;
    if (!identifier || !*identifier)
        return false;
    if (identifier == symbol)
        return true;
    /* C has no mangled names, and GCC omits them for what is local to a file. */
    name_clear(&name->shown);
    name_clear(&name->full);
    append_qualified(info, function, "", 0, name);
    return true;
}
