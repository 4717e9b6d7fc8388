/* One row of the process table. Only the files of this folder change a row: every other file gets
 * a pointer to const, and reports what it sees as an event. */
#ifndef WICK_COLLECT_TREE_PROCESS_H
#define WICK_COLLECT_TREE_PROCESS_H

#include "aggregate/accounting/accountant.h"
#include "collect/policy.h"

/* Where a process's samples come from. docs/architecture.md has the diagram. */
enum process_state {
    PROCESS_UNSAMPLED, /* only its clock is read */
    PROCESS_HOST,      /* the library in it writes to a ring of its own */
    PROCESS_GUEST,     /* a forked child that could not join, and writes to its parent's ring */
    PROCESS_REMOTE,    /* perf events or traced timers sample it from outside */
};

/* How far `wick attach` has got with giving a program its agent. */
enum agent_step {
    AGENT_IDLE,      /* no runtime is known; a search is due at next_search_ns */
    AGENT_SEARCHING, /* for a runtime among its modules */
    AGENT_FOUND,     /* the policy has yet to allow the agent, or has refused it */
    AGENT_LOADING,
    AGENT_LOADED,
};

/* What is known of the program that a process runs now. An exec clears it. */
struct program_facts {
    int64_t since_ns;
    uint32_t launch_pid; /* of the launch that sampling this program would answer, or 0 */
    bool was_awaited;    /* it is dynamic, so it had JOINING_NS to join */

    enum agent_step agent;
    enum agent_route agent_route;
    bool agent_is_optional;
    uint32_t searches;
    int64_t next_search_ns, searched_at_cpu_ns;

    /* These are as in struct process_facts: */
    bool uses_sigurg, lacks_thread_timers, has_lost_timers, is_restless;
    unsigned hazards;
    int64_t kernel_ns, missed_ns;
    char *agent_refusal, *perf_refusal, *tracing_refusal;
};

struct process {
    uint32_t pid;  /* first, as the key of an id table */
    pid_t own_pid; /* in its own pid namespace */
    enum process_state state;
    const struct process *parent; /* or its nearest ancestor in the table, or NULL */
    char program[PROGRAM_NAME_BYTES];
    uint32_t execs; /* counts the times that a sampled program stopped being sampled */
    bool has_ended;
    bool is_clock_gone; /* its parent waited for it before the last reading */
    bool has_paused;    /* at any time */
    bool is_left_out;   /* it may have been started in a pause, and nothing says when that ends */

    /* Under `wick attach`: */
    bool was_running;  /* before the recording began */
    bool is_named;     /* by the user */
    bool is_attaching; /* it was running, and its time does not count yet */

    /* These are totals, as in struct process_report: */
    int64_t cpu_ns, excluded_ns, lost_ns, children_ns;
    int64_t prior_cpu_ns; /* the reading before the latest, which is older than any unread record */
    int64_t billed_ns;    /* of its clock, the part that has been reported for the profile */
    int64_t earlier_children_ns; /* of the children that it had waited for before the recording */
    int64_t left_at_ns;          /* its clock when its host made an exec or stopped; or 0 */
    int64_t ring_excluded_ns, ring_lost_ns; /* the totals from before it joined with this ring */
    bool is_orphan;
    struct process_report reported;

    bool has_ring;           /* it writes to one, or did so before an exec */
    bool is_watched;         /* from outside, now or earlier */
    bool has_perf;           /* a perf event copies its stacks, whether or not they are used */
    bool perf_outlives_exec; /* that event stays through an exec, and all descendants inherit it */
    bool is_noticed;         /* as the child of a process that announces no launches */
    bool is_debugged;        /* a debugger in the tree has asked to trace it */
    enum method tracing;     /* the method of its running tracer, or METHOD_NONE */
    int64_t traced_until_ns; /* on CLOCK_MONOTONIC: the end of its last METHOD_TRACING_OVER_PERF */
    int64_t resume_at_ns;    /* after a stop, tracing resumes once its clock is past this; or 0 */

    struct program_facts facts;
    struct choice choice; /* the policy's latest */
    bool is_explained;    /* the choice has had its note */

    /* Zeroed memory for the sources' descriptors and objects. The tree never looks into it. */
    struct process_handles *handles;
};

static inline account_id process_account(const struct process *process)
{
    return process->reported.account;
}

/* The latest reading of its clock. A host that is leaving answers for no more than it has told. */
static inline int64_t process_clock(const struct process *process)
{
    return process->state == PROCESS_HOST && process->left_at_ns ? process->left_at_ns
                                                                 : process->cpu_ns;
}

/* Whether a perf sample of that time counts, or another source has the time already. */
static inline bool process_takes_perf_sample(const struct process *process, int64_t time_ns)
{
    return process->state == PROCESS_REMOTE && process->tracing != METHOD_TRACING_OVER_PERF &&
           time_ns >= process->traced_until_ns;
}

#endif
