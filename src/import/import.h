/* Reads profiles in any format that wick knows, plain or gzipped, by their content. */
#ifndef WICK_IMPORT_IMPORT_H
#define WICK_IMPORT_IMPORT_H

#include "common/option_table.h"
#include "import/import_options.h"
#include "profile/profile.h"

#include <stdio.h>

#define INPUT_FORMAT_NAMES                                                                       \
    "pprof, its own pages, collapsed stacks, 'perf script' text, JFR, .cpuprofile, speedscope, " \
    "stackprof, bpftrace and gperftools"

/* Options that fill a struct import_options. */
extern const struct option_spec import_option_specs[];

/* Reads a file, or stdin for "-". An empty profile is refused unless allowed. Returns NULL on an
 * error, whose message names the file. */
struct profile *import_file(const char *path, const struct import_options *options,
                            struct error *error);

/* Reads one or more files and merges them, as profile_merge does. */
struct profile *import_files(char *const *paths, size_t count, const struct import_options *options,
                             struct error *error);

/* As import_file, with a name for messages. */
struct profile *import_stream(FILE *file, const char *name, const struct import_options *options,
                              struct error *error);

#endif
