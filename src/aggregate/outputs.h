/* The files of a recording: checkpoints while it runs, and a rescue if the last write fails. */
#ifndef WICK_AGGREGATE_OUTPUTS_H
#define WICK_AGGREGATE_OUTPUTS_H

#include "common/options.h"
#include "export/export.h"

#include <sys/types.h>

struct outputs {
    struct export_options options;
    int count;
    struct output {
        char *path;    /* absolute */
        char *failure; /* of the last full write, with where the profile went instead; or NULL */
    } files[TEXT_LIST_MAX];
};

/* Resolves the paths, and fails if one could not be written. */
int outputs_init(struct outputs *outputs, const struct output_options *options,
                 const char *default_path, pid_t pid, struct error *error);
void outputs_free(struct outputs *outputs);

/* Skips what cannot be replaced, such as a FIFO, and ignores failures. */
void outputs_checkpoint(const struct outputs *outputs, const struct profile *profile);

/* Returns the first failure, or NULL. */
const char *outputs_write(struct outputs *outputs, const struct profile *profile);

#endif
