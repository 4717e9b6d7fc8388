/* The live view of a recording that has periods of a second. It draws on a thread of its own, so
 * that a slow terminal or reader never keeps the collector from the rings. */
#ifndef WICK_TOP_TOP_H
#define WICK_TOP_TOP_H

#include "profile/profile.h"

#include <sys/types.h>

struct top_options {
    int64_t window_ns;
    bool own;
};

/* Takes the terminal, if stdout is one. Call it before starting a thread or the command. */
struct top *top_open(const struct top_options *options);

bool top_has_screen(const struct top *top);

/* When the user quits, SIGTERM goes to wick itself, and to the descendants of command_pid,
 * unless that is 0. With a screen, the command must lead a process group, which is suspended with
 * wick. */
void top_start(struct top *top, pid_t command_pid);

/* Restores the terminal for a command that needs it, and prints the output that was held back. */
void top_leave_screen(struct top *top);

/* Takes over the last period, restores the terminal, and prints the last tables and the
 * output that was held back. Returns whether the tables were written. */
bool top_finish(struct top *top, struct profile *last_period);

/* Undoes the screen's modes, which the command may have copied and set again. Call it once the
 * command has ended, and before wick dies of the command's signal. */
void top_reclaim_terminal(const struct top *top, bool was_killed);

void top_free(struct top *top);

#endif
