/* The notes that say which of a tree's programs the profile lacks. */
#ifndef WICK_COLLECT_NOTES_H
#define WICK_COLLECT_NOTES_H

#include "collect/process_table.h"

/* Those that were started before a time, and have been neither joined nor adopted. */
void note_missing(struct process_table *table, int64_t before_ns, bool adopts);

/* Those that are still running. */
void note_survivors(const struct process_table *table);

#endif
