/* Runs one command under the collector, for `wick record` and for the runs of `wick compare`. */
#ifndef WICK_TOOLS_RECORDING_RUN_H
#define WICK_TOOLS_RECORDING_RUN_H

#include "common/options.h"

/* What a run of a comparison needs besides. */
struct measuring {
    int64_t cpu;    /* the one that the command must run on, or -1 */
    bool has_shell; /* the command is a shell of ours, whose waiting does not count */
    /* A file to make if the command times out. Its own exit status may be the one for that. */
    const char *timeout_path;
};

/* measuring may be NULL. Returns the command's exit status, or dies of its signal. */
int recording_run(const struct options *options, char **argv, const struct measuring *measuring);

struct top;

/* The same, with a live view in place of the default output and the summary. */
int recording_run_live(const struct options *options, char **argv, struct top *top);

#endif
