/* What /proc tells of the call in which a thread sleeps. Looking disturbs nothing. */
#ifndef WICK_PTRACE_SLEEP_H
#define WICK_PTRACE_SLEEP_H

#include "ptrace/tracee.h"

/* What a stop would do to a thread, from the best to the worst. */
enum stop_cost {
    STOP_IS_EXACT, /* it sleeps in a call that the kernel resumes exactly */
    STOP_FINDS_IT_RUNNING,
    STOP_NEEDS_TIMEOUT,  /* wick has to work out what is left of its timeout */
    STOP_NEEDS_TRANSFER, /* wick may have to move the rest of its bytes */
    STOP_IS_HARMFUL,     /* nobody could, or it would not stop */
};

/* All zero before the first look. */
struct thread_sleep {
    enum stop_cost cost;
    struct system_call call;
    uint64_t sp, pc;
    int64_t turns, switches; /* its counts of turns on a CPU, and of sleeps and stops */
    int64_t transfers;       /* its count of reads and writes */
    int64_t seen_ns;         /* at the first look that met this sleep */
    int64_t left_cpu_ns;     /* on the scheduler's clock of that CPU, or 0 */
    int cpu;
};

/* Is cheap if the thread has not run since the last look. For a thread that does not sleep, only
 * the cost changes, since it may be on its way from the last sleep to a stop. */
void sleep_look(const struct tracee *tracee, struct thread_sleep *sleep);

/* A recvmsg that is cut short overwrites the size of its room for control data, so the rest would
 * drop the descriptors that come with it. */
bool call_may_lose_descriptors(const struct tracee *tracee, const struct system_call *call);

/* For a thread that has stopped: whether that stop is what ended this sleep. */
bool sleep_was_ended_by_stop(const struct tracee *tracee, const struct thread_sleep *sleep);

/* When it began, on CLOCK_MONOTONIC. Any error makes that later. */
int64_t sleep_start_ns(const struct thread_sleep *sleep);

#endif
