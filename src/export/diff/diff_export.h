/* Writes a comparison in the format that a file's ending names. */
#ifndef WICK_EXPORT_DIFF_DIFF_EXPORT_H
#define WICK_EXPORT_DIFF_DIFF_EXPORT_H

#include "compare/comparison.h"
#include "export/export.h"

/* A writer need not check each write: its caller checks the stream. */
typedef int diff_writer(FILE *out, const struct comparison *comparison,
                        const struct export_options *options, struct error *error);

diff_writer diff_write_page, diff_write_svg, diff_write_markdown, diff_write_json, diff_write_text;

/* These three are as their counterparts in export.h. */
int diff_export_check(const char *path, struct error *error);
int diff_export_file(const char *path, const struct comparison *comparison,
                     const struct export_options *options, struct error *error);
diff_writer *diff_writer_named(const char *name, struct error *error);

#endif
