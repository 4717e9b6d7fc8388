/* Reads back the profile that one of wick's pages holds. */
#ifndef WICK_IMPORT_HTML_H
#define WICK_IMPORT_HTML_H

#include "common/error.h"
#include "profile/profile.h"

/* Whether a file that starts with these bytes is such a page. The first 4 KB suffice. */
bool html_recognize(const char *start, size_t size);

/* Fills an empty profile from untrusted text, within the limits of limits.h; that on tree nodes
 * holds for each kind of item. After a failure the profile is only fit to free. */
int html_read(struct profile *profile, const char *text, size_t size, struct error *error);

/* The same from the bytes that the page's profile decompresses to. */
int html_read_tables(struct profile *profile, const unsigned char *bytes, size_t size,
                     struct error *error);

#endif
