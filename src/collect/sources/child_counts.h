/* Without perf events, the time of a child that ends unseen is known only from its parent's count.
 * That count goes away with the parent, so it is read often, and a note tells where it may be
 * short.
 */
#ifndef WICK_COLLECT_SOURCES_CHILD_COUNTS_H
#define WICK_COLLECT_SOURCES_CHILD_COUNTS_H

#include "collect/sources/sources.h"

struct child_counts;

struct child_counts *child_counts_new(struct sources *sources);
void child_counts_free(struct child_counts *counts);

/* Reports the process's count, unless its library or perf events tell of its children. */
void child_counts_read(struct child_counts *counts, const struct process *process);

/* Tells if the kernel keeps no count for the process, and nothing else tells of its children. */
void child_counts_check(struct child_counts *counts, const struct process *process);

/* Passes the time of a process that has ended on to its parent, before its row is removed. */
void child_counts_close(struct child_counts *counts, const struct process *process);

#endif
