/* Makes a program's bytes fit to show. */
#ifndef WICK_UTIL_TEXT_H
#define WICK_UTIL_TEXT_H

/* A copy that is one line of valid UTF-8, which neither a terminal nor an XML parser acts on:
 * any other byte becomes \xNN. The caller frees it. */
char *text_printable(const char *bytes);

#endif
