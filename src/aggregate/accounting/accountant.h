/* Owns the sum: sampled, lost and unsampled time add up to the kernel's count.
 *
 * Sources report facts, and the accountant derives what no sample explains, with the time at which
 * it was spent. It reads no clock and no file. The values are nanoseconds, or counts of events. */
#ifndef WICK_AGGREGATE_ACCOUNTING_ACCOUNTANT_H
#define WICK_AGGREGATE_ACCOUNTING_ACCOUNTANT_H

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t account_id;

/* For samples of a process that has no account. An ancestor's count of its children has them. */
#define ACCOUNT_OF_TREE UINT32_MAX

enum { PROGRAM_NAME_BYTES = 64 };

/* What is known of one process, through all its execs. Each value is a total so far. */
struct process_report {
    account_id account; /* a new one opens the account */
    uint32_t pid;
    char program[PROGRAM_NAME_BYTES]; /* that ran since the previous report */
    int64_t time_ns;
    int64_t cpu_ns;      /* its clock */
    int64_t excluded_ns; /* of that: in pauses, before the recording, or wick's own */
    int64_t lost_ns;     /* of that: in samples that were dropped */
    int64_t children_ns; /* the kernel's count for those that it has waited for */
    bool is_orphan;      /* no process with an account will wait for it */
    bool has_ended;      /* which closes the account */
};

struct unexplained {
    uint32_t pid; /* 0 for processes that were never seen */
    const char *program;
    int64_t time_ns, lost_ns, unsampled_ns;
};
typedef void unexplained_visitor(void *data, const struct unexplained *time);

/* A running thread's samples trail its clock by lag_ns at most, but for a long system call. */
struct accountant *accountant_new(int64_t lag_ns, unexplained_visitor *show, void *data);
void accountant_free(struct accountant *accountant);

void accountant_report(struct accountant *accountant, const struct process_report *report);

/* A thread's samples explain this much more. Returns how much of it they may weigh: the rest of a
 * long system call has been shown as unsampled. */
int64_t accountant_explain(struct accountant *accountant, account_id id, int64_t ns);

/* Changes the number of threads whose samples may still come. */
void accountant_count_threads(struct accountant *accountant, account_id id, int change);

/* Says that every process has just been reported, so that the time of those that were never seen
 * can be told. total_ns is perf's count for the whole tree, or -1 to go by the parents' counts
 * alone. */
void accountant_review(struct accountant *accountant, int64_t time_ns, int64_t total_ns,
                       const char *unseen_program);

/* Shows all that samples will not explain, before a profile is written. */
void accountant_settle(struct accountant *accountant);

#endif
