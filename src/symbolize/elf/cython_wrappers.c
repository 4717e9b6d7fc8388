#include "symbolize/elf/cython_wrappers.h"

#include "symbolize/names/names.h"
#include "util/text.h"

#include <ctype.h>

/* Each kind's prefix is as long as this. The predicates below get symbols without theirs. */
#define WRAPPER "__pyx_pw_"

/* `4cart_5generator1` is the body of `4cart_4items`, since its serial number is the next. */
static bool wraps_generator(const char *wrapper, const char *body)
{
    const char *last = strrchr(body, '_');
    size_t scopes = last ? last + 1 - body : 0;
    if (!last || strncmp(wrapper, body, scopes) != 0)
        return false;
    char *own;
    size_t serial = strtoul(wrapper + scopes, &own, 10);
    bool is_scope =
        serial < strlen(own) && own[serial] == '_' && isdigit((unsigned char)own[serial + 1]);
    return serial && !is_scope && serial + 1 == strtoul(body + scopes, NULL, 10);
}

/* `5outer_inner` has no serial number to show where its scope ends, but `5outer_1inner` has. */
static bool wraps_first_of_scope(const char *wrapper, const char *body)
{
    size_t same = 0;
    while (body[same] && body[same] == wrapper[same])
        same++;
    return same && body[same - 1] == '_' && !isdigit((unsigned char)body[same]) &&
           wrapper[same] == '1' && strcmp(wrapper + same + 1, body + same) == 0;
}

static bool wraps(const char *wrapper, const char *symbol)
{
    if (starts_with(symbol, CYTHON_LAMBDA))
        return strcmp(strstr(wrapper, CYTHON_LAMBDA) ?: "", symbol) == 0;
    const char *body = symbol + strlen(WRAPPER);
    return starts_with(symbol, "__pyx_gb_") ? wraps_generator(wrapper, body)
                                            : wraps_first_of_scope(wrapper, body);
}

const char *cython_wrapper_of(const struct symbol_table *table, const char *symbol)
{
    if (!starts_with(symbol, "__pyx_gb_") && !starts_with(symbol, "__pyx_pf_") &&
        !starts_with(symbol, CYTHON_LAMBDA))
        return symbol;
    vector_each (other, &table->symbols)
        if (starts_with(other->name, WRAPPER) && wraps(other->name + strlen(WRAPPER), symbol))
            return other->name;
    return symbol;
}
