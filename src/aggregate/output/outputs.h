/* Where a recording's profiles go: files, with checkpoints while it runs and a rescue if the last
 * write fails, and a server. */
#ifndef WICK_AGGREGATE_OUTPUT_OUTPUTS_H
#define WICK_AGGREGATE_OUTPUT_OUTPUTS_H

#include "aggregate/output/file_series.h"
#include "common/options.h"
#include "export/export.h"
#include "push/pusher.h"

#include <sys/types.h>

struct outputs {
    struct export_options options;
    struct continuous_options continuous;
    int count;
    struct output {
        char *path;    /* absolute */
        char *failure; /* of the last full write, with where the profile went instead; or NULL */
        char *rescued_path;        /* where this period's profile was last saved instead; or NULL */
        struct file_series series; /* if there are periods */
    } files[TEXT_LIST_MAX];
    time_t period_name;     /* the time in the present paths */
    uint64_t failed_writes; /* in earlier periods */
    struct pusher *pusher;  /* or NULL */
    struct push_counts pushed;
};

/* Resolves the paths, and fails if one could not be written. */
int outputs_init(struct outputs *outputs, const struct options *options, const char *default_path,
                 pid_t pid, struct error *error);
void outputs_free(struct outputs *outputs);

/* Skips what cannot be replaced, such as a FIFO, and rescues nothing. */
int outputs_checkpoint(const struct outputs *outputs, const struct profile *profile,
                       struct error *error);

/* Returns the first failure, or NULL. */
const char *outputs_write(struct outputs *outputs, const struct profile *profile);

/* Both send a profile that has been written. The first goes on to the next period's paths, and
 * leaves a note in next on what went wrong. The second waits a few seconds for the server. */
void outputs_end_period(struct outputs *outputs, const struct profile *profile,
                        struct profile *next);
void outputs_finish(struct outputs *outputs, const struct profile *profile);

#endif
