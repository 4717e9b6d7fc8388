#include "util/text.h"

#include "util/memory.h"

#include <stdbool.h>
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

static bool is_printable(ucs4_t character)
{
    bool is_control = character < ' ' || (character >= 0x7f && character < 0xa0);
    bool breaks_line = character == 0x2028 || character == 0x2029;
    bool is_barred_from_xml = character == 0xfffe || character == 0xffff;
    bool is_byte_order_mark = character == 0xfeff;
    return !is_control && !is_byte_order_mark && !breaks_line && !is_barred_from_xml;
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

void text_report(const char *prefix, const char *bytes)
{
    char *text = text_printable(bytes);
    fprintf(stderr, "wick: %s%s\n", prefix, text);
    free(text);
}

static void put_with_entities(FILE *out, const char *text, size_t length, const char *more_special)
{
    for (const char *c = text; c < text + length; c++) {
        const char *entity = *c == '<' ? "&lt;" : *c == '>' ? "&gt;" : *c == '&' ? "&amp;" : NULL;
        if (entity)
            fputs(entity, out);
        else if (strchr(more_special, *c))
            fprintf(out, "&#%d;", *c);
        else
            fputc(*c, out);
    }
}

void text_put_xml(FILE *out, const char *text, size_t length)
{
    put_with_entities(out, text, length, "\"'");
}

/* Renderers disagree on backticks and bars inside a code span, and all agree on entities. */
void text_put_markdown(FILE *out, const char *text)
{
    if (!*text)
        return;
    if (!strpbrk(text, "`|\\<>&") && !strstr(text, "](")) {
        fprintf(out, "`%s`", text);
        return;
    }
    fputs("<code>", out);
    put_with_entities(out, text, strlen(text), "`|\\[]*_~$@:.");
    fputs("</code>", out);
}

size_t text_fit(const char *text, size_t columns)
{
    const uint8_t *start = (const uint8_t *)text, *end = start;
    ucs4_t character;
    for (const uint8_t *next; (next = u8_next(&character, end)); end = next) {
        size_t width = uc_width(character, "UTF-8") > 1 ? 2 : 1;
        if (width > columns)
            break;
        columns -= width;
    }
    return end - start;
}
