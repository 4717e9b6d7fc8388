#include "symbolize/dwarf/function_name.h"

#include "symbolize/dwarf/attribute.h"

#include <dwarf.h>

static const char *identifier_of(Dwarf_Die *die, const char *member)
{
    const char *identifier = string_attribute(die, DW_AT_name);
    Dwarf_Attribute signature;
    Dwarf_Die type;
    if (!identifier && dwarf_formref_die(dwarf_attr(die, DW_AT_signature, &signature), &type))
        identifier = string_attribute(&type, DW_AT_name);
    if (identifier && strncmp(identifier, "~<lambda", 8) == 0)
        return "~{lambda}";
    if (identifier)
        return strncmp(identifier, "<lambda", 7) == 0 ? "{lambda}" : identifier;
    if (dwarf_tag(die) == DW_TAG_namespace)
        return "(anonymous namespace)";
    bool is_lambda = strncmp(member, "operator()", 10) == 0 || strstr(member, "{lambda}");
    return is_lambda ? "{lambda}" : "{unnamed type}";
}

static void append_qualified(struct debug_info *info, Dwarf_Die *die, const char *member, int depth,
                             struct readable_name *name)
{
    const char *identifier = identifier_of(die, member);
    Dwarf_Die parent;
    if (depth < MAX_NESTING && debug_info_enclosing(info, die, &parent)) {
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
