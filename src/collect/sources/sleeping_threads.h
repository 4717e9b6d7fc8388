/* The time that the threads of one program spend off the CPU. A thread's elapsed time less its CPU
 * time says how much that is, and visits say where: each stands for half of the time to the visits
 * before and after it. What no visit explains becomes [unsampled], so that the total is held to the
 * threads' lifetimes. */
#ifndef WICK_COLLECT_SOURCES_SLEEPING_THREADS_H
#define WICK_COLLECT_SOURCES_SLEEPING_THREADS_H

#include "collect/sources/sources.h"

/* Times are on CLOCK_MONOTONIC. */
struct sleeping_threads {
    uint32_t pid; /* first, as the key of an id table */
    uint64_t serial;
    struct remote *remote; /* an image of its own, for the sleeping stacks */
    struct stack_reader *stacks;
    htab_t threads;
    int64_t since_ns;                        /* nothing earlier counts */
    int64_t listed_ns, previously_listed_ns; /* when its threads were last listed */
    int64_t quiet_at_cpu_ns; /* its clock, if all its threads were asleep then; or -1 */
    int64_t unseen_ns;       /* of threads that lived between two visits */
    bool is_paused;
};

struct sleeping_threads *sleeping_threads_new(struct remotes *remotes,
                                              const struct process *process, int64_t since_ns);

/* Its threads end now. */
void sleeping_threads_free(void *program);

/* Returns the CPU time that this took in other processes. */
int64_t sleeping_threads_visit(struct sleeping_threads *program, const struct process *process,
                               int64_t interval_ns);

/* Sends all time up to the last visit. */
void sleeping_threads_flush(struct sleeping_threads *program);

/* A host knows when its thread began and ended, which /proc does not. */
void sleeping_threads_note_life(struct sleeping_threads *program, uint32_t tid,
                                const struct thread_life_record *life);

#endif
