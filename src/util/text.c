#include "util/text.h"

#include "util/memory.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistr.h>

static bool is_printable(ucs4_t character)
{
    bool is_control = character < ' ' || (character >= 0x7f && character < 0xa0);
    bool breaks_line = character == 0x2028 || character == 0x2029;
    bool is_barred_from_xml = character == 0xfffe || character == 0xffff;
    return !is_control && !breaks_line && !is_barred_from_xml;
}

char *text_printable(const char *bytes)
{
    size_t left = strlen(bytes);
    char *text = xmalloc(left * strlen("\\xNN") + 1), *end = text;
    for (int length; left > 0; bytes += length, left -= length) {
        ucs4_t character;
        length = u8_mbtoucr(&character, (const uint8_t *)bytes, left);
        if (length > 0 && is_printable(character)) {
            end = mempcpy(end, bytes, length);
        } else {
            end += sprintf(end, "\\x%02x", (unsigned char)*bytes);
            length = 1;
        }
    }
    *end = '\0';
    return xrealloc(text, end - text + 1);
}
