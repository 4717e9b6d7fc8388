/* The live processes of a recording. Follows each through its execs to its end, and works out how
 * much of the tree's CPU time no process has answered for. */
#ifndef WICK_COLLECT_PROCESS_TREE_H
#define WICK_COLLECT_PROCESS_TREE_H

#include "collect/member.h"
#include "collect/outside/outside.h"

struct process {
    pid_t pid;
    uint32_t own_pid, own_parent_pid; /* in its own pid namespace */
    int pidfd;                        /* -1 if it had ended, or the kernel has none */
    bool has_ended;
    bool is_orphan; /* nobody in the tree will wait for it, so no total includes it */
    int64_t cpu_ns; /* the latest reading of its clock */
    struct member *member;
};

struct process_tree {
    struct intake *intake;
    struct outside *outside;
    bool adopts_strays;
    int epoll_fd; /* an event's data is the process that ended */
    pid_t root_pid;
    char root_program[64];
    VECTOR(struct process *) processes;
    int64_t accounted_ns;        /* of ended processes that the root's total includes */
    int64_t earlier_children_ns; /* that the root had waited for before the recording */
    bool has_no_live_total;      /* the root has ended, or joined in mid-run */
};

void process_tree_admit(void *tree, const struct arrival *arrival);

struct process *process_tree_find(const struct process_tree *tree, pid_t pid); /* or NULL */

/* Reads every process's clock, and notices the ends that no pidfd reports. */
void process_tree_read_clocks(struct process_tree *tree);

/* Takes leave of the processes that have ended, or of all. Returns whether the root was one. */
bool process_tree_reap(struct process_tree *tree, int64_t now_ns, bool all);

/* Leaves a note on the processes that are still running. */
void process_tree_name_survivors(struct process_tree *tree);

/* The rest are in tree_remainder.c. */

/* total_ns is the kernel's count for processes that have all ended, or -1. Shows the part of it
 * that none answered for, and names the programs that never joined. */
void process_tree_account_for_rest(struct process_tree *tree, int64_t total_ns);

/* The same while the root runs, as far as /proc tells. Call it only at the end of a profile. */
void process_tree_account_so_far(struct process_tree *tree);

/* That, and its like for processes that are sampled from outside. */
void process_tree_end_period(struct process_tree *tree);

#endif
