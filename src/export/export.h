/* Writes a profile or a comparison in the format that a file's ending names.
 *
 *   formats/  a profile's writers, one for each row of common/output_formats.h
 *   diff/     the same for a comparison, and what those writers share
 *   views/    trees, stacks, callers and annotated code, for a terminal
 *   shared/   amounts, summaries, tables and drawing, which several of the above use
 *   page/     the HTML, CSS and script of the page */
#ifndef WICK_EXPORT_EXPORT_H
#define WICK_EXPORT_EXPORT_H

#include "common/error.h"
#include "common/output_formats.h"
#include "profile/profile.h"

#include <stdio.h>

struct comparison;

struct export_options {
    bool threads;                          /* add a frame with the thread's name */
    bool lines;                            /* add file:line to frames */
    bool own;                              /* start the page with only the program's own code */
    bool source;                           /* put source text in the page */
    size_t rows;                           /* of a table; 0 is the format's own choice */
    bool by_total;                         /* order a table by total, not by self */
    const char *source_directory;          /* where to look first for source files, or NULL */
    const char *heading;                   /* of a table's names, if they are not functions' */
    const char *title;                     /* of a page whose profile names no command, or NULL */
    const char *period_name, *period_unit; /* in pprof, or NULL for those of the first metric */
};

/* A writer need not check each write: its caller checks the stream. */
typedef int profile_writer(FILE *out, const struct profile *profile,
                           const struct export_options *options, struct error *error);
typedef int diff_writer(FILE *out, const struct comparison *comparison,
                        const struct export_options *options, struct error *error);

#define DECLARE_WRITERS(ending, other_name, write, ...) \
    profile_writer write;                               \
    __VA_OPT__(diff_writer __VA_ARGS__;)
OUTPUT_FORMATS(DECLARE_WRITERS) /* NOLINT(readability-redundant-declaration) */
#undef DECLARE_WRITERS

/* Each fails if the ending names no format or the file could not be written. Changes nothing. */
int export_check(const char *path, struct error *error);
int export_diff_check(const char *path, struct error *error);

/* Each replaces the file atomically: after a failure, what it held before is intact. */
int export_file(const char *path, const struct profile *profile,
                const struct export_options *options, struct error *error);
int export_diff_file(const char *path, const struct comparison *comparison,
                     const struct export_options *options, struct error *error);

/* The writer for a format's name, which is its ending without the first dot; or NULL. */
profile_writer *export_writer_named(const char *name, struct error *error);
diff_writer *export_diff_writer_named(const char *name, struct error *error);

#endif
