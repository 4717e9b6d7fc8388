#include "symbolize/names/names.h"

#include "util/memory.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <string.h>

/* The '>' that closes the '<' at open, or end. */
static const char *closing_bracket(const char *open, const char *end)
{
    size_t depth = 0;
    for (const char *at = open; at < end; at++) {
        if (*at == '<')
            depth++;
        else if (*at == '>' && at[-1] != '-' && --depth == 0)
            return at;
    }
    return end;
}

/* Copies a path without generic arguments. Brackets that name an impl stay, as in
 * `<Vec as Drop>::drop` and `slice::<impl [T]>::sort`. */
static void append_path(struct name *name, const char *start, const char *end)
{
    for (const char *at = start; at < end; at++) {
        bool is_turbofish = strncmp(at, "::<", 3) == 0 && strncmp(at, "::<impl ", 8) != 0;
        bool follows_type =
            *at == '<' && at > start && (isalnum((unsigned char)at[-1]) || at[-1] == '_');
        if (is_turbofish || follows_type)
            at = closing_bracket(is_turbofish ? at + 2 : at, end);
        else
            name_append_bytes(name, at, 1);
    }
}

/* The newer mangling writes a type's own method as `<Vec>::push`, the older as `Vec::push`. */
static void unwrap_inherent_impl(struct name *name)
{
    char *text = name->text;
    if (text[0] != '<' || !isalpha((unsigned char)text[1]))
        return;
    size_t close = 1 + strcspn(text + 1, " <>");
    if (text[close] != '>')
        return;
    memmove(text + close, text + close + 1, name->length - close);
    memmove(text, text + 1, name->length - 1);
    name->length -= 2;
}

/* The demangler counts through a binder's lifetimes even while it prints nothing, so a corrupt
 * count would hang it. A name that only looks like one, as in CFGBuilder, may stay mangled. */
static bool may_have_huge_binder(const char *symbol)
{
    if (strncmp(symbol, "_R", 2) != 0)
        return false;
    for (const char *at = symbol + 2; (at = strchr(at, 'G')); at++) {
        size_t digits = 0;
        while (isalnum((unsigned char)at[1 + digits]))
            digits++;
        if ((at[-1] == 'F' || at[-1] == 'D') && digits > 2 && at[1 + digits] == '_')
            return true;
    }
    return false;
}

bool rust_name(const char *symbol, struct readable_name *name)
{
    if (may_have_huge_binder(symbol))
        return false;
    if (!name_demangle(&name->full, rust_demangle_callback, symbol, 0) || !name->full.length)
        return false;
    append_path(&name->shown, name->full.text, name->full.text + name->full.length);
    unwrap_inherent_impl(&name->shown);
    return true;
}
