/* D, OCaml, Fortran's modules and Ada. */
#include "symbolize/names/names.h"

#include "util/text.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

/* libiberty cannot be stopped here, and each back-reference may double the text. */
static bool is_modest(const char *symbol)
{
    enum { MAX_REFERENCES = 32, MAX_LENGTH = 1024 };
    size_t references = 0, length = 0;
    for (; symbol[length]; length++)
        references += symbol[length] == 'Q';
    return references <= MAX_REFERENCES && length <= MAX_LENGTH;
}

static bool d_name(const char *symbol, struct readable_name *name)
{
    char *full = starts_with(symbol, "_D") && is_modest(symbol) ? dlang_demangle(symbol, 0) : NULL;
    if (!full)
        return false;
    name_append(&name->full, full);
    for (size_t i = 0, depth = 0; full[i]; i++) { /* without parameters and templates' arguments */
        depth += full[i] == '(';
        if (!depth && full[i] != '!')
            name_append_bytes(&name->shown, full + i, 1);
        depth -= full[i] == ')' && depth;
    }
    static const char *const modifiers[] = {" const", " immutable", " shared", " inout"};
    for (size_t i = 0; i < sizeof modifiers / sizeof *modifiers; i++) {
        char *found = strstr(name->shown.text, modifiers[i]);
        if (found && !found[strlen(modifiers[i])]) {
            *found = '\0';
            name->shown.length = found - name->shown.text;
        }
    }
    free(full);
    return true;
}

static void append_dotted(struct name *name, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        bool is_separator = i + 2 < length && text[i] == '_' && text[i + 1] == '_';
        name_append_bytes(name, is_separator ? "." : text + i, 1);
        i += is_separator;
    }
}

/* camlModule__function_STAMP, or from OCaml 5.1 with '.' or '$' after the module. */
static bool ocaml_name(const char *symbol, struct name *name)
{
    if (!starts_with(symbol, "caml") || !isupper((unsigned char)symbol[4]) ||
        !(strstr(symbol, "__") || strpbrk(symbol, ".$")))
        return false;
    const char *stamp = strrchr(symbol, '_');
    bool has_stamp = stamp && stamp[1] && !stamp[1 + strspn(stamp + 1, "0123456789")];
    append_dotted(name, symbol + 4, (has_stamp ? (size_t)(stamp - symbol) : strlen(symbol)) - 4);
    char *dollar = strchr(name->text, '$');
    if (dollar && !strchr(name->text, '.'))
        *dollar = '.';
    return true;
}

/* gfortran's __module_MOD_procedure. */
static bool fortran_name(const char *symbol, struct name *name)
{
    const char *mark = starts_with(symbol, "__") ? strstr(symbol + 2, "_MOD_") : NULL;
    if (!mark)
        return false;
    name_append_bytes(name, symbol + 2, mark - symbol - 2);
    name_append(name, "::");
    name_append(name, mark + strlen("_MOD_"));
    return true;
}

bool ada_name(const char *symbol, struct name *name)
{
    char *decoded = ada_demangle(symbol, 0);
    bool is_ada = decoded && decoded[0] != '<';
    if (is_ada) {
        name_clear(name);
        name_append(name, decoded);
    }
    free(decoded);
    return is_ada;
}

bool other_name(const char *symbol, struct readable_name *name)
{
    if (d_name(symbol, name))
        return true;
    if (!ocaml_name(symbol, &name->shown) && !fortran_name(symbol, &name->shown) &&
        !(starts_with(symbol, "_ada_") && ada_name(symbol, &name->shown)))
        return false;
    name_append(&name->full, name->shown.text);
    return true;
}
