#include "host/signal/wide_text.h"

#include <stdbool.h>

enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATES = 0x400, REPLACEMENT = 0xfffd };

static size_t encode(uint32_t code, char *out)
{
    if (code - (LOW_SURROGATE + 0x80) < 0x80) { /* how Python keeps a path's byte that is no text */
        *out = (char)code;
        return 1;
    }
    if (!code || code > 0x10ffff || code - HIGH_SURROGATE < 2 * SURROGATES)
        code = REPLACEMENT;
    size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(size == 1 ? code : 0xff00 >> size | code);
    return size;
}

size_t wide_text_to_utf8(struct wide_text text, char *out, size_t room)
{
    size_t size = 0;
    for (size_t i = 0; i < text.length && size + 4 <= room; i++) {
        uint32_t code = wide_text_at(text, i), high = code - HIGH_SURROGATE;
        if (high < SURROGATES && i + 1 < text.length &&
            wide_text_at(text, i + 1) - LOW_SURROGATE < SURROGATES)
            code = 0x10000 + high * SURROGATES + (wide_text_at(text, ++i) - LOW_SURROGATE);
        size += encode(code, out + size);
    }
    return size;
}
