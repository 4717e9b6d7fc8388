/* Samples processes that have no libwick.so in them. Perf events copy their registers and stacks,
 * and the aggregator unwinds the copies. */
#ifndef WICK_COLLECT_OUTSIDE_OUTSIDE_H
#define WICK_COLLECT_OUTSIDE_OUTSIDE_H

#include "aggregate/feed.h"
#include "collect/launches.h"
#include "collect/sleepers.h"
#include "common/options.h"

struct outside;

enum outside_scope {
    OUTSIDE_ALL,    /* a process and all that it starts */
    OUTSIDE_STRAYS, /* programs that did not join, each until its next exec */
};

/* Costs nothing until the first process is sampled. */
struct outside *outside_new(const struct sampling_options *sampling, enum outside_scope scope);

/* For OUTSIDE_ALL. Fails if the kernel does not allow what the options ask for. */
int outside_prepare(struct outside *outside, struct error *error);

/* For OUTSIDE_ALL: samples a child from the exec that it is waiting to make. */
int outside_await_exec(struct outside *outside, pid_t pid, const char *program,
                       struct error *error);

/* Says where the samples go, before any of the calls below. epoll_fd is woken with no data. */
void outside_connect(struct outside *outside, struct aggregator *aggregator,
                     struct file_pool *files, int epoll_fd);

/* For OUTSIDE_ALL: samples a running process. */
int outside_attach(struct outside *outside, pid_t pid, struct error *error);

/* For OUTSIDE_STRAYS. If the process joined as an earlier program, left_at_ns is its clock at that
 * one's end, and outside_forget must follow; otherwise it is -1. Returns false, after leaving a
 * note if there is a reason to tell, if it cannot be sampled. */
bool outside_adopt(struct outside *outside, pid_t pid, int64_t left_at_ns);

/* For a process that nothing samples: follows its clock, and shows its time as [unsampled].
 * left_at_ns is as for outside_adopt. */
void outside_follow_clock(struct outside *outside, pid_t pid, int64_t left_at_ns);

/* The same from now on, for one that no total will include. Returns its clock. */
int64_t outside_follow_orphan(struct outside *outside, pid_t pid);

/* Programs that strays have started, which may be strays too. */
struct launches *outside_launches(struct outside *outside);

/* For a process that has joined, and for one of those that has ended. Both stop sampling it, and
 * return the reading of its clock up to which its time is in the profile, or 0. */
int64_t outside_release(struct outside *outside, pid_t pid);
int64_t outside_forget(struct outside *outside, pid_t pid);

void outside_drain(struct outside *outside);

/* Reads every process's clock, and notices the ends that no record reported. */
void outside_read_clocks(struct outside *outside);

/* Shows what the samples do not explain. */
void outside_account(struct outside *outside);

/* The same for what only the events' own count of all processes holds: each thread's last few
 * events, and the time of children that were soon gone. Call it only at the end of a profile. */
void outside_account_for_count(struct outside *outside);

bool outside_knows(const struct outside *outside, pid_t pid);

/* Whether perf has been opened, after which adopting is quick. */
bool outside_has_started(const struct outside *outside);

/* Those that are being sampled. */
typedef void process_visitor(void *data, pid_t pid, const char *program);
void outside_each_process(struct outside *outside, process_visitor *visit, void *data);
void outside_visit_sleepers(struct outside *outside, struct sleepers *sleepers);
size_t outside_process_count(const struct outside *outside);

/* The CPU time of the processes that have ended, and never joined. */
int64_t outside_ended_ns(const struct outside *outside);

/* Takes the last samples, if it was connected, and frees it. */
void outside_finish(struct outside *outside);

#endif
