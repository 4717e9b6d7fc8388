/* A file that is replaced whole or not at all. Symbolic links are followed, and a pipe or a device
 * is written directly. */
#ifndef WICK_UTIL_OUTPUT_FILE_H
#define WICK_UTIL_OUTPUT_FILE_H

#include "common/error.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

struct output_file {
    FILE *stream;
    const char *path;
    char *target;    /* NULL when writing directly */
    char *temporary; /* NULL while the new file has no name */
    bool blocks_signals;
    sigset_t earlier_mask;
};

/* Whether the path is a pipe or a device, where a second write adds to the first. */
bool output_file_is_stream(const char *path);

/* Fails if output_file_open would. Leaves nothing behind, and never waits for a pipe's reader. */
int output_file_check(const char *path, struct error *error);

/* After success, call either commit or discard, on the same thread. */
int output_file_open(struct output_file *file, const char *path, struct error *error);
int output_file_commit(struct output_file *file, struct error *error);
void output_file_discard(struct output_file *file);

#endif
