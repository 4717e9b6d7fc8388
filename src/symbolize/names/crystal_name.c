/* Crystal spells a method as `*Type(Arguments)@Ancestor#name<Parameters>:Result`. */
#include "symbolize/names/names.h"

#include <ctype.h>
#include <string.h>

static const char *skip_parentheses(const char *at)
{
    size_t depth = 0;
    do
        depth += (*at == '(') - (*at == ')');
    while (*++at && depth);
    return at;
}

/* An operator's own '<' must not be taken for the start of the parameters. */
static size_t operator_length(const char *method)
{
    if (!*method || isalpha((unsigned char)*method) || *method == '_')
        return 0;
    size_t length = strspn(method, "<>=!~+-*/%&|^[]?`");
    bool opens_parameters = length > 1 && method[length - 1] == '<' && method[length] != ':';
    return length - opens_parameters;
}

/* A proc is `~procProc(Types)@/path/file.cr:LINE`. */
static bool proc_name(const char *symbol, struct readable_name *name)
{
    const char *place = strchr(symbol, '@');
    if (!place)
        return false;
    name_append(&name->full, symbol);
    name_append(&name->shown, "proc@");
    name_append(&name->shown, basename(place + 1));
    return true;
}

bool crystal_name(const char *symbol, struct readable_name *name)
{
    if (strncmp(symbol, "~proc", 5) == 0)
        return proc_name(symbol, name);
    if (symbol[0] != '*' || !symbol[1])
        return false;
    const char *at = symbol + 1;
    name_append(&name->full, at);
    bool in_ancestor = false;
    while (*at && *at != '<') {
        size_t separator = *at == '#' ? 1 : strncmp(at, "::", 2) == 0 ? 2 : 0;
        if (separator) {
            in_ancestor &= isupper((unsigned char)at[separator]) != 0;
            size_t length = separator + operator_length(at + separator);
            if (!in_ancestor)
                name_append_bytes(&name->shown, at, length);
            at += length;
        } else if (*at == ':') {
            break;
        } else if (*at == '(') {
            at = skip_parentheses(at);
        } else {
            in_ancestor |= *at == '@';
            if (!in_ancestor)
                name_append_bytes(&name->shown, at, 1);
            at++;
        }
    }
    if (!name->shown.length)
        name_append(&name->shown, name->full.text);
    return true;
}
