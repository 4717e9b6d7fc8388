#ifndef WICK_TOOLS_PROCESS_IDS_H
#define WICK_TOOLS_PROCESS_IDS_H

#include "command.h"
#include "util/proc.h"

/* Appends the operands, which end with NULL. A thread's id stands for its process. Fails unless
 * there is one at least, and all are ids. */
int process_ids_parse(const struct command *command, char *const *operands, pid_list *pids,
                      struct error *error);

#endif
