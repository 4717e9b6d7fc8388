/* Cython's C functions: a prefix for the kind, each scope as its length, its name and '_', then
 * perhaps a serial number, and the function's name. */
#include "symbolize/names/names.h"

#include "common/macros.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* Each specialization of a fused function has a prefix such as __pyx_fuse_0_1 before the usual. */
static const char *skip_prefix(const char *symbol)
{
    static const char *const kinds[] = {"__pyx_pw_", "__pyx_pf_", "__pyx_f_", "__pyx_gb_"};
    if (starts_with(symbol, "__pyx_fuse_"))
        symbol = strstr(symbol + 1, "__pyx_") ?: symbol;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (starts_with(symbol, kinds[i]) && isdigit((unsigned char)symbol[strlen(kinds[i])]))
            return symbol + strlen(kinds[i]);
    return NULL;
}

bool cython_name(const char *symbol, const char *library, struct name *name)
{
    const char *rest = skip_prefix(symbol);
    if (!rest)
        return false;
    bool is_in_module = false;
    name_clear(name);
    for (;;) {
        char *scope;
        size_t length = strtoul(rest, &scope, 10);
        if (scope == rest || !length || length >= strlen(scope) || scope[length] != '_' ||
            !scope[length + 1])
            break;
        /* "4load_data" is function 4 of its scope, or the first of a scope named load. Below the
         * module, only a class is taken to be such a scope. */
        if (is_in_module && !isdigit((unsigned char)scope[length + 1]) &&
            !isupper((unsigned char)scope[*scope == '_']))
            break;
        name_append_bytes(name, scope, length);
        name_append(name, ".");
        is_in_module |= strncmp(library, scope, length) == 0 && library[length] == '.';
        rest = scope + length + 1;
    }
    rest += strspn(rest, DIGITS);
    /* The body of a generator has only a number for a name. */
    name_append(name, strstr(symbol, "__pyx_gb_") ? "<generator>" : rest);
    return true;
}
