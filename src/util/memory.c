/* These take the place of libiberty's functions of the same names, which measure a whole string
 * when asked for only its start. That is slow inside a long text, and a fault in one with no NUL.
 */
#include "util/memory.h"

#include <stdio.h>
#include <string.h>

char *xstrndup(const char *text, size_t most_bytes)
{
    size_t length = strnlen(text, most_bytes);
    return xmemdup(text, length, length + 1);
}

char *xvasprintf(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        xmalloc_failed(strlen(format));
    return text;
}

char *xasprintf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    return text;
}
