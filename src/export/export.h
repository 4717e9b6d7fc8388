/* Writes a profile in the format that a file's ending names. */
#ifndef WICK_EXPORT_EXPORT_H
#define WICK_EXPORT_EXPORT_H

#include "common/error.h"
#include "profile/profile.h"

#include <stdio.h>

struct export_options {
    bool threads;  /* add a frame with the thread's name */
    bool lines;    /* add file:line to frames */
    bool source;   /* put source text in the page */
    size_t rows;   /* of a table; 0 is the format's own choice */
    bool by_total; /* order a table by total, not by self */
};

/* A writer need not check each write: its caller checks the stream. */
typedef int profile_writer(FILE *out, const struct profile *profile,
                           const struct export_options *options, struct error *error);

/* Fails if the ending names no format or the file could not be written. Changes nothing. */
int export_check(const char *path, struct error *error);

/* Replaces the file atomically: after a failure, what it held before is intact. */
int export_file(const char *path, const struct profile *profile,
                const struct export_options *options, struct error *error);

/* The writer for a format's name, which is its ending without the first dot; or NULL. */
profile_writer *export_writer_named(const char *name, struct error *error);

/* Prints the functions with the most self time, as a table for a terminal. */
void export_top_functions(FILE *out, const struct profile *profile, int limit);

#endif
