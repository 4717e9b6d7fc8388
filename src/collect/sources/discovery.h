/* Finds the processes of the tree that have not joined, and gives each its row. */
#ifndef WICK_COLLECT_SOURCES_DISCOVERY_H
#define WICK_COLLECT_SOURCES_DISCOVERY_H

#include "collect/sources/outside.h"

/* Goes through /proc for the children of every row, and reads what each has waited for. */
void discover_all(struct process_table *table);

/* The row of a forked child of the owner, which may be NULL; or NULL. The pid is a host's word, and
 * perhaps from another namespace. */
struct process *discover_guest(struct process_table *table, const struct process *owner, uid_t uid,
                               pid_t own_pid);

/* Looks for the programs that were started and have not joined, and has them sampled from outside
 * unless that is NULL. Returns whether a launch is so fresh that another look is soon worth it. */
bool discover_launches(struct process_table *table, struct outside *outside, int64_t now_ns);

#endif
