/* The live processes of a recording, one row each, and what the kernel says of their time. How a
 * process is sampled is its state; docs/architecture.md has the diagram. */
#ifndef WICK_COLLECT_PROCESS_TABLE_H
#define WICK_COLLECT_PROCESS_TABLE_H

#include "aggregate/feed.h"
#include "collect/file_pool.h"
#include "collect/rate.h"
#include "collect/tree/launches.h"
#include "util/id_table.h"

enum process_state {
    PROCESS_UNSAMPLED, /* only its clock is read */
    PROCESS_HOST,      /* the library in it writes to a ring of its own */
    PROCESS_GUEST,     /* a forked child that could not join, and writes to its parent's ring */
    PROCESS_REMOTE,    /* perf events or traced timers sample it from outside */
};

struct process {
    uint32_t pid;
    pid_t own_pid; /* in its own pid namespace */
    enum process_state state;
    struct process *parent; /* or its nearest ancestor here, or NULL */
    int pidfd;              /* -1 if it had ended, or the kernel has none */
    bool has_ended;
    bool has_paused;  /* ever */
    bool is_left_out; /* it may have been started in a pause, and nothing says when that ends */
    uint32_t execs;   /* that ended a sampled program */
    char program[PROGRAM_NAME_BYTES];

    /* Totals, as for struct process_report: */
    int64_t cpu_ns, excluded_ns, lost_ns, children_ns;
    int64_t billed_ns;           /* of its clock, the part that has been reported for the profile */
    int64_t earlier_children_ns; /* that it had waited for before the recording */
    int64_t left_at_ns;          /* its clock when its host made an exec or stopped; or 0 */
    bool is_orphan;
    struct process_report reported;

    struct host *host;     /* the ring that it writes to, or last wrote to; or NULL */
    struct remote *remote; /* if it is, or was, watched from outside */
    struct tracer *tracer; /* if that was by timers */
    int64_t resume_at_ns;  /* its clock past which to trace it again; 0 while it is traced */
    bool shuns_tracing;    /* a debugger wants it */
    bool is_noticed;       /* as the child of a remote */
};

struct process_table {
    const struct sampling_options *sampling;
    struct aggregator *aggregator;
    struct file_pool *files;
    struct launches launches;
    struct rate rate;
    int epoll_fd; /* an event's data is the process that ended */
    pid_t root_pid;
    char root_program[PROGRAM_NAME_BYTES];
    int64_t start_ns; /* of the worker, on CLOCK_BOOTTIME: what is older is no part of the tree */
    /* Whether all that the tree's processes start belongs in the profile. In a pause it does not.
     */
    bool sees_all;
    bool preloads; /* so a dynamic program is likely to join */

    VECTOR(struct process *) rows; /* parents first, as a rule */
    htab_t by_pid;
    account_id last_account;
    uint64_t lost_samples;
};

/* The caller has set the options, the aggregator, epoll_fd and root_pid. Rows must be gone before
 * the second. */
void process_table_init(struct process_table *table);
void process_table_free(struct process_table *table);

struct process *process_table_find(const struct process_table *table, pid_t pid); /* or NULL */

/* The nearest of its ancestors that is in the table and has not ended, or NULL. */
struct process *process_table_find_ancestor(const struct process_table *table, pid_t pid);

/* It starts unsampled, with its parent's program. */
struct process *process_table_add(struct process_table *table, pid_t pid, struct process *parent);

/* Notices an end that no pidfd has reported. */
void process_read_clock(const struct process_table *table, struct process *process);

/* The latest reading; but a host that is leaving answers for no more than it has told. */
static inline int64_t process_clock(const struct process *process)
{
    return process->state == PROCESS_HOST && process->left_at_ns ? process->left_at_ns
                                                                 : process->cpu_ns;
}

/* Tells the accountant, if there is news. */
void process_report(struct process_table *table, struct process *process);

/* The time up to the latest reading stays with the program before. NULL keeps the name. */
void process_begin_program(struct process_table *table, struct process *process,
                           enum process_state state, const char *program);

/* Closes its account. Its ring and perf events must have been taken from it. */
void process_table_remove(struct process_table *table, size_t index);

#endif
