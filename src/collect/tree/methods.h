/* Asks the policy how a process is to be sampled, turns its choice into actions, and takes in how
 * those went. For this folder only. */
#ifndef WICK_COLLECT_TREE_METHODS_H
#define WICK_COLLECT_TREE_METHODS_H

#include "collect/tree/rows.h"

/* Chooses anew, after a change in what is known of the process. */
void methods_review(struct tree *tree, struct process *process);

/* The library samples the process from now on, so whatever sampled it from outside stops. */
void methods_leave_outside(struct tree *tree, struct process *process);

/* The process is sampled from now on by a perf event that it has already. */
void methods_inherit_perf(struct tree *tree, struct process *process);

/* Asks for a search, if the program may be a runtime that should get an agent. */
void methods_search_runtime(struct tree *tree, struct process *process);

/* Takes the events about methods and launches that tree.c does not. */
void methods_apply(struct tree *tree, struct process *process, const struct process_event *event);

#endif
