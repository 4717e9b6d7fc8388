/* Some time is known only from a parent's count of its children: that of a child that ends unseen,
 * and the last moments of one whose final clock nobody read. That count goes away with the parent,
 * so it is read often.
 *
 * Such time is in doubt. The doubt passes from child to parent until an exact count holds it. What
 * reaches a count that lacks children, or a process without a parent, may be missing, and gets a
 * note if it is a notable share of the total. */
#ifndef WICK_COLLECT_SOURCES_CHILD_COUNTS_H
#define WICK_COLLECT_SOURCES_CHILD_COUNTS_H

#include "collect/sources/sources.h"

struct child_counts;

struct child_counts *child_counts_new(struct sources *sources);
void child_counts_free(struct child_counts *counts);

/* Reports the process's count, unless its library or perf events tell of its children. */
void child_counts_read(struct child_counts *counts, const struct process *process);

/* Finds out whether the process's count lacks children, if any time depends on it. */
void child_counts_check(struct child_counts *counts, const struct process *process);

/* Notes which of the process's ended children it has yet to wait for. */
void child_counts_look_at_zombies(struct child_counts *counts, const struct process *process);

/* Passes the time of a process that has ended on to its parent, before its row is removed. */
void child_counts_close(struct child_counts *counts, const struct process *process);

/* Call this before a profile is written. */
void child_counts_note_doubt(struct child_counts *counts);

#endif
