/* Turns the tables of profile/html_layout.h into a profile, trusting none of their numbers. */
#ifndef WICK_IMPORT_FORMATS_HTML_TABLES_H
#define WICK_IMPORT_FORMATS_HTML_TABLES_H

#include "common/error.h"
#include "profile/profile.h"

/* Fills an empty profile. The limit on tree nodes holds for each kind of item. */
int html_read_tables(struct profile *profile, const unsigned char *bytes, size_t size, int version,
                     struct error *error);

#endif
