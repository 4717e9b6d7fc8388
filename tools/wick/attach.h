/* Profiles running processes, for `wick attach` and `wick top`. */
#ifndef WICK_TOOLS_ATTACH_H
#define WICK_TOOLS_ATTACH_H

#include "command.h"
#include "common/options.h"

struct top;

/* operands are the pids, and end with NULL. top, unless it is NULL, takes the place of the default
 * output and the summary. Returns the exit status. */
int attach_run(const struct command *command, const struct options *options, char *const *operands,
               struct top *top);

#endif
