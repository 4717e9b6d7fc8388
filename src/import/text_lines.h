/* Cuts up the lines of text formats, in place. */
#ifndef WICK_IMPORT_TEXT_LINES_H
#define WICK_IMPORT_TEXT_LINES_H

#include "util/text.h"

#include <stdbool.h>
#include <string.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

/* Makes "name+0x1f" or "name+31" a name. */
static inline void cut_offset(char *symbol)
{
    char *plus = strrchr(symbol, '+');
    if (plus && plus > symbol && plus[1] && strchr(DIGITS, plus[1]) &&
        !plus[1 + strspn(plus + 1, HEX_DIGITS "x")])
        *plus = '\0';
}

/* Of "name (module)", returns the module, or NULL. Both may hold parentheses of their own. */
static inline char *cut_module(char *text)
{
    size_t length = strlen(text), at = length;
    if (!length || text[length - 1] != ')')
        return NULL;
    for (int depth = 0; at-- > 0 && (depth += (text[at] == ')') - (text[at] == '('));)
        continue;
    if (at >= length || (at && text[at - 1] != ' '))
        return NULL;
    text[length - 1] = text[at] = text[at ? at - 1 : 0] = '\0';
    return text + at + 1;
}

#endif
