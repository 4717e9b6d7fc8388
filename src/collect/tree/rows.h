/* The process table. rows.c alone adds and removes rows, changes their state, and tells the
 * accountant of their time. The functions that change the table are for this folder only. */
#ifndef WICK_COLLECT_TREE_ROWS_H
#define WICK_COLLECT_TREE_ROWS_H

#include "collect/tree/events.h"
#include "collect/tree/launches.h"
#include "util/id_table.h"

struct tree_settings {
    const struct sampling_options *sampling;
    pid_t root_pid;
    bool preloads;       /* so a dynamic program is likely to join */
    bool injects_agents; /* into the runtimes that it finds */
    size_t handles_size; /* of struct process_handles */
};

struct tree {
    struct tree_settings settings;
    struct permissions permissions;
    bool has_probed_outside;
    bool is_recording; /* false while `wick attach` waits for its first agent */
    bool is_finishing;

    VECTOR(const struct process *) rows; /* parents first, as a rule */
    htab_t by_pid;
    account_id last_account;
    uint64_t hellos;
    struct launches launches;
    char first_program[PROGRAM_NAME_BYTES]; /* that was reported to the accountant */
    bool has_other_program;

    /* Whether the time of every descendant, also of one that was never seen, belongs in the profile
     * and is found in its parent's count. Pauses and older children make that false. */
    bool counts_children;
    bool perf_outlives_exec; /* for every event that is opened from now on */
    bool has_missed_clock;   /* a process under such an event was gone before its last reading */
    bool has_uncounted_host; /* a host ran without such an event */

    /* Under `wick attach`: */
    bool has_agent;
    bool has_attached_perf; /* perf events were opened on a process that was running */
    pid_t refused_pid;      /* a named process that cannot be sampled, or 0 */
    struct choice refusal;

    /* Of the event in hand: */
    int64_t now_ns;
    action_list *actions;
};

/* Returns NULL if the pid has no row. After a pid's reuse, it is the newer process's row. */
const struct process *tree_find(const struct tree *tree, pid_t pid);

static inline struct process *row_edit(const struct process *process)
{
    return (struct process *)process;
}

static inline void tree_ask(struct tree *tree, struct action action)
{
    vector_push(tree->actions, action);
}

/* The new row is unsampled, and has its parent's program. parent may be NULL. */
struct process *row_add(struct tree *tree, pid_t pid, const struct process *parent);

/* Adds a row whose time does not count until row_start_billing. */
struct process *row_add_attached(struct tree *tree, pid_t pid);

/* From the latest reading of its clock on, the process's time belongs in the profile. */
void row_start_billing(struct tree *tree, struct process *process);

/* The time up to the latest reading stays with the earlier state and name. A NULL name keeps the
 * one that the row has. */
void row_set_state(struct tree *tree, struct process *process, enum process_state state,
                   const char *name);

/* As row_set_state, and forgets what was known and chosen for the program before. News comes late,
 * so the latest reading may hold time of the new program, which that one may yet exclude. Only the
 * time up to at_cpu_ns stays with the program before. */
void row_begin_program(struct tree *tree, struct process *process, enum process_state state,
                       const char *name, int64_t at_cpu_ns);

/* Tells the accountant of the row's totals, if they have changed. */
void row_report(struct tree *tree, struct process *process);

/* Closes the row's account, and frees the row. */
void row_remove(struct tree *tree, struct process *process);

#endif
