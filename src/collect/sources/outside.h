/* Samples processes that have no libwick.so in them. Perf events, or else traced timers, copy
 * their registers and stacks, and the aggregator unwinds the copies. */
#ifndef WICK_COLLECT_SOURCES_OUTSIDE_H
#define WICK_COLLECT_SOURCES_OUTSIDE_H

#include "collect/process_table.h"

struct outside;

enum outside_scope {
    OUTSIDE_ALL,      /* a process and all that it starts */
    OUTSIDE_UNJOINED, /* programs that did not join, each until its next exec */
};

/* Costs nothing until the first process is sampled. */
struct outside *outside_new(const struct sampling_options *sampling, enum outside_scope scope);

/* For OUTSIDE_ALL. Fails if the kernel does not allow what the options ask for. */
int outside_prepare(struct outside *outside, struct error *error);

/* For OUTSIDE_ALL: samples the root from the exec that it is waiting to make. */
int outside_await_exec(struct outside *outside, pid_t pid, struct error *error);

/* Before any of the calls below. The table's epoll_fd is woken with no data. */
void outside_connect(struct outside *outside, struct process_table *table);

/* For OUTSIDE_ALL: samples a running process. Unless prepared, it only has its clock followed. */
int outside_attach(struct outside *outside, pid_t pid, bool is_root, struct error *error);

/* For OUTSIDE_UNJOINED. Returns false, after leaving a note if there is a reason to tell, if it
 * cannot be sampled. */
bool outside_adopt(struct outside *outside, struct process *process);

/* Stops sampling a process that has joined. The second is for one that has ended. */
void outside_release(struct outside *outside, struct process *process);
void outside_forget(struct outside *outside, struct process *process);

/* Lets go of it for good, if it is traced, so that a debugger can have it. */
void outside_yield(struct outside *outside, struct process *process);

void outside_drain(struct outside *outside);

/* Looks for what no record tells of traced processes: their children, and the end of a stop. */
void outside_look_around(struct outside *outside, int64_t now_ns);

/* Now and then: mends what lost records have left wrong, and closes events that are done. */
void outside_tidy(struct outside *outside);

/* The events' own count for all processes, or -1 where clocks are the better measure. It also holds
 * each thread's last few events, and the time of children that were soon gone; but none of
 * any host. */
int64_t outside_total(const struct outside *outside, bool has_hosts);

bool outside_traces(const struct outside *outside);

/* Also if that is only for what perf events miss. */
bool outside_may_trace(const struct outside *outside);

/* Whether perf has been opened, after which adopting is quick. */
bool outside_has_started(const struct outside *outside);

void outside_stop(struct outside *outside);
void outside_free(struct outside *outside);

#endif
