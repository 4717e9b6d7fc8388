/* Cython's C functions: a prefix for the kind, each scope as its length, its name and '_', then
 * perhaps a serial number, and the function's name. */
#include "symbolize/names/names.h"

#include "common/macros.h"
#include "util/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define PREFIX "__pyx_"
#define MODULE_BODY "__pyx_pymod_exec_"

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

/* A slot of a type, as in __pyx_nb_add_4cart_Cart, has its methods inlined, and may stand for
 * several. Returns the end of the slot's name, or NULL for the slots of Cython's own types. */
static const char *end_of_slot(const char *symbol)
{
    static const char *const kinds[] = {PREFIX "getprop_", PREFIX "setprop_", PREFIX "tp_",
                                        PREFIX "nb_",      PREFIX "mp_",      PREFIX "sq_"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!starts_with(symbol, kinds[i]) || strstr(symbol + 1, PREFIX))
            continue;
        const char *scopes = strpbrk(symbol, DIGITS);
        return scopes && scopes[-1] == '_' ? scopes - 1 : NULL;
    }
    return NULL;
}

/* The first of a module's lambdas or generators has no number, and the second has 1. */
static void append_numbered(struct name *name, const char *kind, const char *symbol)
{
    const char *number = symbol + strlen(symbol);
    while (number > symbol && isdigit((unsigned char)number[-1]))
        number--;
    char text[48];
    snprintf(text, sizeof text, "<%s#%lu>", kind, strtoul(number, NULL, 10) + 1);
    name_append(name, text);
}

bool cython_name(const char *symbol, const char *library, struct name *name)
{
    if (starts_with(symbol, MODULE_BODY)) {
        name_clear(name);
        name_append(name, symbol + strlen(MODULE_BODY));
        name_append(name, ".<module>");
        return true;
    }
    const char *slot_end = end_of_slot(symbol);
    const char *rest = slot_end ? slot_end + 1 : skip_prefix(symbol);
    if (!rest)
        return false;
    bool is_in_module = false, may_have_serial = !slot_end && !strstr(symbol, "__pyx_f_");
    name_clear(name);
    for (;;) {
        char *scope;
        size_t length = strtoul(rest, &scope, 10);
        if (scope == rest || !length || length >= strlen(scope) || scope[length] != '_' ||
            !scope[length + 1])
            break;
        /* "4load_data" is function 4 of its scope, or the first of a scope named load. Below the
         * module, only a class or a property is taken to be such a scope. */
        if (is_in_module && may_have_serial && !isdigit((unsigned char)scope[length + 1]) &&
            !starts_with(scope + length, "___") && !isupper((unsigned char)scope[*scope == '_']))
            break;
        name_append_bytes(name, scope, length);
        name_append(name, ".");
        is_in_module |= strncmp(library, scope, length) == 0 && library[length] == '.';
        rest = scope + length + 1;
    }
    rest += strspn(rest, DIGITS);
    if (strstr(symbol, "__pyx_gb_"))
        append_numbered(name, "generator", rest);
    else if (starts_with(rest, CYTHON_LAMBDA))
        append_numbered(name, "lambda", rest);
    else
        name_append(name, rest);
    if (slot_end) {
        const char *slot = symbol + strlen(PREFIX);
        name_append(name, ".<");
        name_append_bytes(name, slot, slot_end - slot);
        name_append(name, ">");
    }
    return true;
}
