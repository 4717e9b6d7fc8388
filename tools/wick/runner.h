/* Runs the sides' shell commands, each under a wick of its own, so that no run inherits anything
 * from the one before. */
#ifndef WICK_TOOLS_RUNNER_H
#define WICK_TOOLS_RUNNER_H

#include "common/options.h"
#include "compare/runs.h"
#include "run_output.h"

#include <signal.h>

struct slowdown_page;

struct run_request {
    enum side side;
    int cpu;                                 /* the one that the command must use, or -1 */
    const struct sampling_options *sampling; /* or NULL for the runner's */
    struct slowdown_page *slowdown;          /* to be renewed while it runs; or NULL */
};

struct side_run {
    struct run_request request;
    const char *command;
    char *profile_path, *log_path, *timeout_path;
    pid_t pid; /* 0 once it has ended */
    int status;
    output_marks marks;
    int64_t looked_unix_ns; /* just before the last look at its output */
};

struct runner {
    const struct sampling_options *sampling;
    int64_t timeout_ns; /* of each run, or 0 */
    struct output_rules rules;
    char *folder;
    struct side_run sides[SIDES];
    sigset_t awaited, original_mask;
    int stop_signal; /* that was sent to us, and passed on */
};

/* After success, call runner_close. */
int runner_open(struct runner *runner, const struct sampling_options *sampling, int64_t timeout_ns,
                char *const commands[SIDES], struct output_rules rules, struct error *error);

/* The command has no input, and its output is kept aside. */
int runner_start(struct runner *runner, struct run_request request, struct error *error);

/* Returns once every command that was started has ended. */
void runner_await(struct runner *runner);

/* Returns NULL unless the command exited with 0. */
struct profile *runner_result(struct runner *runner, enum side side, struct error *error);

/* Copies the end of the command's output to stderr. */
void runner_show_output(const struct runner *runner, enum side side);

/* Removes the files. If a signal stopped a run, dies of it. */
void runner_close(struct runner *runner);

#endif
