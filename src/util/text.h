/* Makes a program's bytes fit to show. */
#ifndef WICK_UTIL_TEXT_H
#define WICK_UTIL_TEXT_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* A copy that is one line of valid UTF-8, which neither a terminal nor an XML parser acts on:
 * any other byte becomes \xNN. The caller frees it. */
char *text_printable(const char *bytes);

/* Prints "wick: ", the prefix and the bytes, made printable, as one line on stderr. */
void text_report(const char *prefix, const char *bytes);

/* Each writes printable text so that it stays text: in XML content or an attribute, or as code in
 * Markdown, in a table's cell too. */
void text_put_xml(FILE *out, const char *text, size_t length);
void text_put_markdown(FILE *out, const char *text);

/* How many bytes of printable text fit in so many columns of a terminal. */
size_t text_fit(const char *text, size_t columns);

#define BLANKS " \t\r"

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Cuts the blanks off its end in place, and returns its first other character. */
static inline char *trimmed(char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length && strchr(BLANKS, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

#endif
