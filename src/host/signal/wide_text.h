/* A string as Python and V8 keep it: in units of 1, 2 or 4 bytes. */
#ifndef WICK_HOST_SIGNAL_WIDE_TEXT_H
#define WICK_HOST_SIGNAL_WIDE_TEXT_H

#include <stddef.h>
#include <stdint.h>

struct wide_text {
    const void *units;
    size_t length;
    size_t unit_bytes;
};

static inline uint32_t wide_text_at(struct wide_text text, size_t index)
{
    return text.unit_bytes == 1   ? ((const uint8_t *)text.units)[index]
           : text.unit_bytes == 2 ? ((const uint16_t *)text.units)[index]
                                  : ((const uint32_t *)text.units)[index];
}

/* Writes as many whole characters as fit, without a NUL, and returns how many bytes that was. */
size_t wide_text_to_utf8(struct wide_text text, char *out, size_t room);

#endif
