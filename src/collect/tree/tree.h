/* The one owner of a recording's processes. Sources report events, and the tree answers with
 * actions. It reads no clock and no file and makes no system call, so a test can put it through
 * any history. */
#ifndef WICK_COLLECT_TREE_TREE_H
#define WICK_COLLECT_TREE_TREE_H

#include "collect/tree/rows.h"

void tree_init(struct tree *tree, const struct tree_settings *settings, uid_t uid);

/* Every row must have been removed, by ON_DRAINED. */
void tree_free(struct tree *tree);

/* Appends the actions that the event calls for. Returns the row that an event has added or found
 * by its pid, and NULL for other events. An action's row stays valid until its ON_DRAINED. */
const struct process *tree_apply(struct tree *tree, const struct process_event *event,
                                 action_list *actions);

/* The row that a hello with these flags would go to, or NULL if it would get a new one. */
const struct process *tree_find_for_hello(const struct tree *tree, pid_t pid, uint32_t flags);

/* How many of the processes that `wick attach` began with are at this step. */
size_t tree_count_attaching(const struct tree *tree, enum agent_step step);

/* Whether the perf events' own count is a better measure of the whole tree than its clocks are.
 * That count also holds the time of children that were soon gone, but none of a host that has no
 * such event. */
bool tree_needs_perf_count(const struct tree *tree);

/* Fails if a process that the user named lacks an agent that it needs, or cannot be sampled while
 * no other process has an agent. */
int tree_check_attached(const struct tree *tree, struct error *error);

/* Whether a program runs, or lately ran, whose forks neither the library nor perf events tell of.
 * In a build, one that may still join does not count. */
bool tree_may_miss_forks(const struct tree *tree);

/* The program under which to show the time that only parents' counts hold: that of exits, and of
 * processes that were never seen. It is "[ended]" if that may be any of several. */
const char *tree_unseen_program(const struct tree *tree);

#endif
