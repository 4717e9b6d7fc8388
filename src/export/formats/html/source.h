/* The source text that a page shows: only the lines around those that samples name. */
#ifndef WICK_EXPORT_FORMATS_HTML_SOURCE_H
#define WICK_EXPORT_FORMATS_HTML_SOURCE_H

#include "profile/profile.h"

struct html_source_line {
    string_id file; /* in the profile */
    uint32_t line;
    uint32_t text; /* in the caller's strings */
};

struct html_source {
    VECTOR(struct html_source_line) lines;
};

/* Looks for files as source_file_open does, and passes over those that it cannot open. */
void html_source_read(struct html_source *source, struct string_table *strings,
                      const struct profile *profile, const char *directory);

/* Why the page would hold no source at all, or NULL. */
const char *html_source_obstacle(const struct profile *profile, const char *directory);

#endif
