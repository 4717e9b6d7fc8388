#include "symbolize/names/names.h"

#include "common/macros.h"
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

/* Copies a symbol, with a stand-in for each G that could open a binder of thousands of lifetimes.
 * Returns whether there was one. */
static bool mask_huge_binders(const char *symbol, char stand_in, struct name *masked)
{
    name_clear(masked);
    name_append(masked, symbol);
    const unsigned char *text = (const unsigned char *)symbol;
    for (size_t i = 1; i < masked->length; i++)
        if (strchr("FD", text[i - 1]) && text[i] == 'G' && isalnum(text[i + 1]) &&
            isalnum(text[i + 2]) && isalnum(text[i + 3]))
            masked->text[i] = stand_in;
    return strcmp(masked->text, symbol) != 0;
}

/* The demangler counts through a binder's lifetimes even while it prints nothing, so a corrupt
 * count would hang it. It is therefore shown H or Z in place of the G. Both are errors where a
 * binder may stand, and mere letters in a name such as CFGBuilder, where we put the G back. */
static bool demangle(const char *symbol, struct name *full)
{
    struct name masked, other;
    if (strncmp(symbol, "_R", 2) != 0 || !mask_huge_binders(symbol, 'H', &masked))
        return name_demangle(full, rust_demangle_callback, symbol, 0);
    if (!name_demangle(full, rust_demangle_callback, masked.text, 0))
        return false;
    mask_huge_binders(symbol, 'Z', &masked);
    name_clear(&other);
    name_demangle(&other, rust_demangle_callback, masked.text, 0);
    for (size_t i = 0; i < MIN(full->length, other.length); i++)
        if (full->text[i] == 'H' && other.text[i] == 'Z')
            full->text[i] = 'G';
    return true;
}

bool rust_name(const char *symbol, struct readable_name *name)
{
    if (!demangle(symbol, &name->full) || !name->full.length)
        return false;
    append_path(&name->shown, name->full.text, name->full.text + name->full.length);
    unwrap_inherent_impl(&name->shown);
    return true;
}
