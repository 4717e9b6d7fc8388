/* Runs shell commands one at a time, each under a `wick record` of its own, so that no run
 * inherits anything from the one before. */
#ifndef WICK_TOOLS_RUNNER_H
#define WICK_TOOLS_RUNNER_H

#include "common/options.h"
#include "profile/profile.h"

#include <signal.h>

struct runner {
    const struct sampling_options *sampling;
    VECTOR(char *) arguments; /* of wick record, without the command */
    char *folder, *profile_path, *log_path;
    sigset_t awaited, original_mask;
    int stop_signal; /* that was sent to us, and passed on */
};

/* After success, call runner_close. */
int runner_open(struct runner *runner, const struct sampling_options *sampling,
                struct error *error);

/* Returns NULL unless the command exits with 0. It has no input, and its output is kept aside. */
struct profile *runner_run(struct runner *runner, const char *command, struct error *error);

/* Copies the end of the last command's output to stderr. */
void runner_show_output(const struct runner *runner);

/* Removes the files. If a signal stopped a run, dies of it. */
void runner_close(struct runner *runner);

#endif
