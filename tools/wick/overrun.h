/* What --timeout does to a command that has not ended in time. */
#ifndef WICK_TOOLS_OVERRUN_H
#define WICK_TOOLS_OVERRUN_H

#include "child.h"
#include "collect/collector.h"
#include "common/option_table.h"

enum { EXIT_TIMED_OUT = 124 };

/* For a group whose values are one int64_t. */
extern const struct option_spec timeout_option_specs[];

/* Dumps the command's tree to stderr, and ends it. That includes the orphans since
 * child_adopt_orphans. The collector, unless it is NULL, goes on meanwhile. The child may be unable
 * to end. */
void overrun_end(struct child *child, struct collector *collector);

#endif
