/* Looks through /proc for the processes of the tree that nothing else tells of, and reports them.
 */
#ifndef WICK_COLLECT_SOURCES_DISCOVERY_H
#define WICK_COLLECT_SOURCES_DISCOVERY_H

#include "collect/sources/sources.h"
#include "util/proc.h"

/* Reports the processes that `wick attach` was given, and their descendants. */
void discover_attached(struct sources *sources, const pid_t *pids, size_t count);

/* Whether the process is another than the worker, and no older. */
bool discover_is_recent(const struct sources *sources, pid_t pid);

/* Reports the new children of every row, and the time of those that each has waited for. */
void discover_all(struct sources *sources);

/* Reports the listed children of a process that announces no launches. */
void discover_children(struct sources *sources, const struct process *parent,
                       const pid_list *children);

/* The row of a forked child of the owner, which may be NULL; or NULL. The pid is a host's word, and
 * perhaps from another namespace. */
const struct process *discover_guest(struct sources *sources, const struct process *owner,
                                     uid_t uid, pid_t own_pid);

/* Looks for the process of a launch, and reports what kind of program it runs. */
void discover_launch(struct sources *sources, pid_t own_pid, bool may_be_sandboxed);

#endif
