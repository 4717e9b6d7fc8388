/* The files of one output under --every: a name for each period, and only so many kept. */
#ifndef WICK_AGGREGATE_OUTPUT_FILE_SERIES_H
#define WICK_AGGREGATE_OUTPUT_FILE_SERIES_H

#include "common/error.h"
#include "util/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct written_file {
    char *path;
    bool has_own_folder; /* which is deleted with it */
};

struct file_series {
    VECTOR(char *) pieces;               /* of the absolute path; the time goes between them */
    VECTOR(struct written_file) written; /* oldest first */
};

/* The time goes where the pattern has %t, or else before its ending. */
int file_series_init(struct file_series *series, const char *pattern, pid_t pid,
                     struct error *error);
void file_series_free(struct file_series *series);

/* The caller frees it. */
char *file_series_path(const struct file_series *series, time_t start);

/* Deletes the oldest of the files that were added, and never another, until keep are left. 0 keeps
 * all. The newest may be added again. */
void file_series_add(struct file_series *series, const char *path, bool has_own_folder,
                     int64_t keep);

#endif
