/* An agent's option string: wick's own options, mixed with those of async-profiler that scripts and
 * JMH usually pass. */
#ifndef WICK_HOST_JVM_COMMAND_H
#define WICK_HOST_JVM_COMMAND_H

#include "common/error.h"

#include <limits.h>
#include <stdbool.h>

enum agent_action { ACTION_NONE, ACTION_START, ACTION_STOP, ACTION_DUMP, ACTION_VERSION };

struct agent_command {
    enum agent_action action;
    bool samples_wall_time, samples_objects;
    char interval[32];
    char options[8192];  /* for session_start */
    char file[PATH_MAX]; /* from file=, resolved; or "" */
    const char *ending;  /* of the format that was named, if the file does not have it; or "" */
};

int agent_command_parse(struct agent_command *command, const char *text, struct error *error);

/* Only an ending chooses a format in wick. So the file is written under a name that has it, given
 * here as a pattern for session_write, and then renamed. */
void agent_command_pattern(const struct agent_command *command, char pattern[2 * PATH_MAX]);
int agent_command_rename(const struct agent_command *command, struct error *error);

/* Adds output=pattern to the options. */
int agent_command_add_output(struct agent_command *command, const char *pattern,
                             struct error *error);

#endif
